//! What a row of the table of options says about its option.

use crate::{
    compat::{self, Row},
    model::{ApiVersion, Release},
};

/// An option of `sbatch`: how it is written, and what becomes of its value.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub short: Option<char>,
    pub value_name: Option<&'static str>,
    pub is_value_optional: bool,
    /// The variables that set it. A later one wins.
    pub variables: &'static [&'static str],
    /// Whether each component of a heterogeneous job starts without it. Other options carry over.
    pub is_per_component: bool,
    /// The options that it unsets.
    pub replaces: &'static [&'static str],
    pub field: Option<Field>,
    /// Its key in the API versions that use sbatch's option parser.
    pub sbatch_key: Option<&'static str>,
    /// The API versions that take it, if not all do: those with any of these rows.
    pub needs: Option<&'static [Row<ApiVersion>]>,
    pub export: Option<Export>,
    /// Why no API version takes it.
    pub refusal: Option<&'static str>,
}

/// Where the value goes in the API versions that take the controller's fields.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// The value writes itself under this key.
    Key(&'static str),
    /// The option is this one of the job's `flags`.
    Flag(&'static str),
    /// The option sets this key to false.
    False(&'static str),
}

/// The variable that repeats the value in the job's environment, for `srun` and the script.
#[derive(Clone, Copy)]
pub(super) struct Export {
    pub variable: &'static str,
    /// Whether each component of a heterogeneous job has its own, named `..._HET_GROUP_0`.
    pub is_per_component: bool,
    /// Whether a value that the job inherits is kept instead.
    pub keeps_inherited: bool,
    pub releases: Option<Row<Release>>,
}

/// Starts a definition. The option takes no value and is not sent, until a method says otherwise.
pub(super) const fn option(name: &'static str) -> Definition {
    Definition {
        name,
        alias: None,
        short: None,
        value_name: None,
        is_value_optional: false,
        variables: &[],
        is_per_component: false,
        replaces: &[],
        field: None,
        sbatch_key: None,
        needs: None,
        export: None,
        refusal: None,
    }
}

impl Definition {
    pub fn needs_value(&self) -> bool {
        self.value_name.is_some() && !self.is_value_optional
    }

    pub const fn alias(mut self, name: &'static str) -> Self {
        self.alias = Some(name);
        self
    }

    pub const fn short(mut self, letter: char) -> Self {
        self.short = Some(letter);
        self
    }

    pub const fn takes(mut self, value_name: &'static str) -> Self {
        self.value_name = Some(value_name);
        self
    }

    pub const fn may_take(mut self, value_name: &'static str) -> Self {
        self.is_value_optional = true;
        self.takes(value_name)
    }

    pub const fn set_by(mut self, variables: &'static [&'static str]) -> Self {
        self.variables = variables;
        self
    }

    pub const fn per_component(mut self) -> Self {
        self.is_per_component = true;
        self
    }

    pub const fn replaces(mut self, names: &'static [&'static str]) -> Self {
        self.replaces = names;
        self
    }

    /// Every API version takes it under this key.
    pub const fn key(self, key: &'static str) -> Self {
        self.field(key).sbatch_key(key)
    }

    /// Only the API versions with the controller's fields take it, under this key.
    pub const fn field_only(self, key: &'static str) -> Self {
        self.field(key).needs(&[compat::JOB_FIELDS])
    }

    pub const fn field(self, key: &'static str) -> Self {
        self.sent_as(Field::Key(key))
    }

    /// It is one of the job's `flags`.
    pub const fn flag(self, flag: &'static str) -> Self {
        self.sent_as(Field::Flag(flag))
    }

    pub const fn sent_as(mut self, field: Field) -> Self {
        self.field = Some(field);
        self
    }

    pub const fn sbatch_key(mut self, key: &'static str) -> Self {
        self.sbatch_key = Some(key);
        self
    }

    pub const fn needs(mut self, rows: &'static [Row<ApiVersion>]) -> Self {
        self.needs = Some(rows);
        self
    }

    /// The job sees the value of its first component in this variable.
    pub const fn exports(self, variable: &'static str) -> Self {
        self.with_export(variable, false)
    }

    /// The job sees the value of each component in a variable with this name.
    pub const fn exports_each(self, variable: &'static str) -> Self {
        self.with_export(variable, true)
    }

    /// The variable is exported only if the job does not inherit one of that name.
    pub const fn unless_inherited(mut self) -> Self {
        if let Some(export) = &mut self.export {
            export.keeps_inherited = true;
        }
        self
    }

    /// Only these releases export the variable.
    pub const fn only_in(mut self, releases: Row<Release>) -> Self {
        if let Some(export) = &mut self.export {
            export.releases = Some(releases);
        }
        self
    }

    pub const fn refused(mut self, reason: &'static str) -> Self {
        self.refusal = Some(reason);
        self
    }

    const fn with_export(mut self, variable: &'static str, is_per_component: bool) -> Self {
        self.export = Some(Export {
            variable,
            is_per_component,
            keeps_inherited: false,
            releases: None,
        });
        self
    }
}
