//! Puts together a job's options from its script, the `SBATCH_*` variables and its spec.

use super::{
    options::excludes,
    other_schedulers, script,
    table::{Entry, Options, Source, TABLE},
};
use crate::{
    Error, Result,
    model::{JobSpec, ScriptSource},
};

/// Slurm's limit.
const MAX_COMPONENTS: usize = 128;

/// Groups of options of which a job can have only one, with their sources in order of precedence.
/// In `sbatch`, a variable gives way to a script's line for another option of the first two groups.
const MUTUALLY_EXCLUSIVE: [(&[&str], [Source; 3]); 4] = {
    use Source::{Script, Spec, Variable};
    [
        (
            &["mem", "mem-per-cpu", "mem-per-gpu"],
            [Spec, Script, Variable],
        ),
        (&["cpus-per-task", "cpus-per-gpu"], [Spec, Script, Variable]),
        (&["exclusive", "oversubscribe"], [Spec, Variable, Script]),
        (&["core-spec", "thread-spec"], [Spec, Variable, Script]),
    ]
};

impl JobSpec {
    /// The value that an option has once the script, the variables and the spec are put together.
    ///
    /// It is written as `sbatch` would take it, and is `""` for an option without a value. For a
    /// heterogeneous job it is the last component's.
    ///
    /// ```
    /// # fn main() -> slurmrest::Result<()> {
    /// let spec = slurmrest::model::JobSpec::script("#!/bin/sh\n#SBATCH -p gpu -t 1:30:00\n");
    /// assert_eq!(spec.value_of("partition")?.as_deref(), Some("gpu"));
    /// assert_eq!(spec.value_of("time")?.as_deref(), Some("90"));
    /// assert_eq!(spec.value_of("account")?, None);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `name` is not an option of `sbatch`, or
    /// if the script or any option cannot be read.
    pub fn value_of(&self, name: &str) -> Result<Option<String>> {
        let entry = Entry::named(name.trim_start_matches('-'))?;
        let components = options_of(self, &script::normalized(&self.script)?)?;
        let value = components.last().and_then(entry.value);
        Ok(value.map(ToString::to_string))
    }
}

/// The options of each component. Later sources win: the script, the variables, the spec.
pub(super) fn options_of(spec: &JobSpec, script: &str) -> Result<Vec<Options>> {
    if let Some(problem) = &spec.problem {
        return Err(Error::invalid_input(problem));
    }
    // What looks like a directive in a command is part of the command.
    let script = match spec.source {
        ScriptSource::Command => "",
        _ => script,
    };
    let in_script = script::directives(script)?;
    let count = in_script.len().max(spec.components.len());
    if count > MAX_COMPONENTS {
        return Err(Error::invalid_input(format!(
            "the job has {count} components, and Slurm takes at most {MAX_COMPONENTS}"
        )));
    }

    // sbatch reads its whole command line first, so an option about the whole job also reaches the
    // components before it.
    let mut options = Options::default();
    for component in &spec.components {
        apply_spec(&component.options, Source::Variable, &mut options)?;
    }
    let is_ignore_pbs = |entry: &Entry| entry.definition.name == "ignore-pbs";
    apply_variables(spec, is_ignore_pbs, &mut options)?;

    let mut components = Vec::new();
    for index in 0..count {
        options.unset_where(|entry| entry.definition.is_per_component);
        for directive in in_script.get(index).into_iter().flatten() {
            let outcome = options.set(directive.entry, &directive.value, Source::Script);
            outcome.map_err(|error| error.context(script::place(directive.line_number)))?;
        }
        if options.ignore_pbs.is_none() {
            other_schedulers::apply(script, &mut options)?;
        }
        apply_variables(spec, |_| true, &mut options)?;
        // The spec's last component also counts for any further ones of the script.
        if let Some(component) = spec.components.get(index).or(spec.components.last()) {
            apply_spec(&component.options, Source::Spec, &mut options)?;
        }
        for (names, sources) in MUTUALLY_EXCLUSIVE {
            keep_one_of(names, sources, &mut options)?;
        }
        components.push(options.clone());
    }
    Ok(components)
}

fn apply_spec(given: &[(String, String)], source: Source, options: &mut Options) -> Result<()> {
    (given.iter()).try_for_each(|(name, value)| options.set(Entry::named(name)?, value, source))
}

fn apply_variables(
    spec: &JobSpec,
    is_wanted: fn(&Entry) -> bool,
    options: &mut Options,
) -> Result<()> {
    let Some(inherited) = &spec.inherited else {
        return Ok(());
    };
    for entry in TABLE.iter().filter(|entry| is_wanted(entry)) {
        for &name in entry.definition.variables {
            if let Some(value) = inherited.variables.get(name) {
                apply_variable(entry, name, &value.to_string_lossy(), options)
                    .map_err(|error| error.context(format_args!("the variable {name}")))?;
            }
        }
    }
    Ok(())
}

fn apply_variable(entry: &Entry, name: &str, value: &str, options: &mut Options) -> Result<()> {
    // Some releases have these two as options without a value.
    let is_switch = entry.definition.value_name.is_none()
        || matches!(name, "SBATCH_REQUEUE" | "SBATCH_GET_USER_ENV") && value != "expedite";
    if is_switch {
        let is_nonzero = value.parse().is_ok_and(|number: i64| number != 0);
        if value.is_empty() || value.eq_ignore_ascii_case("yes") || is_nonzero {
            return options.set(entry, "", Source::Variable);
        }
        options.unset(entry.definition.name);
        return Ok(());
    }
    let outcome = match name {
        "SBATCH_WAIT4SWITCH" => options.set(entry, &format!("@{value}"), Source::Variable),
        _ => options.set(entry, value, Source::Variable),
    };
    // An empty variable unsets a text such as the account, and is no error for a number.
    if value.is_empty() { Ok(()) } else { outcome }
}

/// Keeps the option of the group that comes from the first of `sources`, and unsets the others.
fn keep_one_of(names: &[&str], sources: [Source; 3], options: &mut Options) -> Result<()> {
    for source in sources {
        let is_from_source = |name: &&&str| options.source(name) == Some(source);
        match names.iter().filter(is_from_source).collect::<Vec<_>>()[..] {
            [] => {}
            [&kept] => {
                let is_excluded = |name| name != kept && names.contains(&name);
                options.unset_where(|entry| is_excluded(entry.definition.name));
                break;
            }
            [one, other, ..] => return Err(excludes(one, other)),
        }
    }
    Ok(())
}
