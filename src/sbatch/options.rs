//! Finding an option in the table, and setting it.

use std::sync::LazyLock;

use super::{
    table::{Entry, Options, Source, TABLE},
    values::Distribution,
};
use crate::{
    Error, Result,
    model::{ApiVersion, SbatchOption},
};

impl SbatchOption {
    /// Every option of `sbatch` that some release of slurmrestd can honour.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<SbatchOption>> = LazyLock::new(|| {
            let honoured = TABLE
                .iter()
                .filter(|entry| entry.definition.refusal.is_none());
            honoured.map(Entry::to_public).collect()
        });
        &ALL
    }
}

impl Entry {
    /// The option with this long name or, as in `sbatch`, the only one that starts with it.
    pub fn named(name: &str) -> Result<&'static Self> {
        let with_name = |is_match: fn(&str, &str) -> bool| {
            let has_match = |entry: &&Self| {
                let definition = &entry.definition;
                is_match(definition.name, name)
                    || definition.alias.is_some_and(|alias| is_match(alias, name))
            };
            TABLE.iter().filter(has_match).collect::<Vec<_>>()
        };
        let mut found = with_name(|known, name| known == name);
        if found.is_empty() {
            found = with_name(|known, name| known.starts_with(name));
        }
        match found[..] {
            [entry] => Ok(entry),
            [] => Err(unknown(format_args!("--{name:.40}"))),
            [first, second, ..] => Err(Error::invalid_input(format!(
                "--{name} could be --{} or --{}; write its whole name",
                first.definition.name, second.definition.name
            ))),
        }
    }

    pub fn lettered(letter: char) -> Result<&'static Self> {
        let entry = TABLE
            .iter()
            .find(|entry| entry.definition.short == Some(letter));
        entry.ok_or_else(|| unknown(format_args!("-{letter}")))
    }

    fn to_public(&self) -> SbatchOption {
        let definition = &self.definition;
        let takes_it = |version: &ApiVersion| {
            (definition.needs).is_none_or(|rows| rows.iter().any(|&row| version.has(row)))
        };
        let first_version = ApiVersion::all().find(takes_it);
        SbatchOption {
            name: definition.name,
            alias: definition.alias,
            short: definition.short,
            value_name: definition.value_name,
            is_value_optional: definition.is_value_optional,
            help: self.help,
            first_release: first_version
                .filter(|&version| version != ApiVersion::OLDEST)
                .map(ApiVersion::first_release),
        }
    }
}

impl Options {
    pub fn set(&mut self, entry: &Entry, text: &str, source: Source) -> Result<()> {
        let definition = &entry.definition;
        let outcome = match definition.refusal {
            Some(reason) => Err(Error::invalid_input(reason)),
            None if text.contains('\0') => Err(Error::invalid_input("it holds a NUL character")),
            None => (entry.set)(self, text),
        };
        outcome.map_err(|error| error.context(format_args!("--{}", definition.name)))?;
        self.unset_where(|entry| definition.replaces.contains(&entry.definition.name));
        if (entry.value)(self).is_some() {
            self.sources.insert(definition.name, source);
        } else {
            self.sources.remove(definition.name);
        }
        Ok(())
    }

    pub fn unset(&mut self, name: &str) {
        self.unset_where(|entry| entry.definition.name == name);
    }

    pub fn unset_where(&mut self, is_chosen: impl Fn(&Entry) -> bool) {
        for entry in TABLE.iter().filter(|entry| is_chosen(entry)) {
            (entry.unset)(self);
            self.sources.remove(entry.definition.name);
        }
    }

    /// Where the option with this name came from, if it was given.
    pub fn source(&self, name: &str) -> Option<Source> {
        self.sources.get(name).copied()
    }

    /// Whether the list of nodes places each task: `--distribution=arbitrary`.
    pub fn is_arbitrary(&self) -> bool {
        (self.distribution.as_ref()).is_some_and(Distribution::is_arbitrary)
    }

    /// Fails if the first option was given together with any of the others.
    pub fn refuse_together(&self, name: &str, others: &[&str]) -> Result<()> {
        let is_given = |name: &str| self.source(name).is_some();
        match others.iter().find(|other| is_given(other)) {
            Some(other) if is_given(name) => Err(excludes(name, other)),
            _ => Ok(()),
        }
    }
}

pub(super) fn excludes(name: &str, other: &str) -> Error {
    Error::invalid_input(format!("--{name} excludes --{other}; keep one of them"))
}

fn unknown(option: impl std::fmt::Display) -> Error {
    Error::invalid_input(format!(
        "{option} is not an option of sbatch; check its spelling. If a SPANK plugin of the site \
         adds it, only sbatch can use it"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::TABLE;
    use crate::dialect::jobs::submit::describe_versions;

    #[test]
    fn the_manual_says_which_options_need_which_release() {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for definition in TABLE.iter().map(|entry| entry.definition) {
            if let Some(versions) = definition.needs {
                let options = rows.entry(describe_versions(versions)).or_default();
                options.push(format!("`--{}`", definition.name));
            }
        }
        let row = |(versions, options): (String, Vec<String>)| {
            format!("| {versions} | {} |\n", options.join(", "))
        };
        let table: String = rows.into_iter().map(row).collect();
        let manual = include_str!("../../docs/compatibility.md");
        assert!(manual.contains(&table), "the table should be:\n{table}");
    }
}
