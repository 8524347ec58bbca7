//! The keyword arguments of `submit`: sbatch's long options, and the crate's other names for them.

use std::path::PathBuf;

use pyo3::{
    prelude::*,
    types::{PyBool, PyDateTime, PyDelta, PyString},
};
use slurmrest::model::{JobSpec, Memory, SbatchOption, TimeSpan, Timestamp};

use crate::{
    convert::{FromPython, When, is_memory, number_or_text},
    error::{Result, invalid_input, wrong_type},
    keywords::{Configure, Keywords},
    methods,
};

/// The options that Slurm reads as having no bound when they are zero or -1.
const BOUNDS: [&str; 5] = ["time", "time-min", "mem", "mem-per-cpu", "mem-per-gpu"];

impl Configure for JobSpec {
    fn configure(mut self, keywords: &mut Keywords) -> Result<Self> {
        self = apply::<String>(self, keywords, "name", Self::name)?;
        self = apply(self, keywords, "time_limit", methods::job_spec::time_limit)?;
        self = apply(self, keywords, "tasks", Self::tasks)?;
        self = apply::<Memory>(self, keywords, "memory", Self::memory)?;
        self = apply::<PathBuf>(self, keywords, "working_directory", |spec, path| {
            spec.working_directory(path.display())
        })?;
        self = apply::<Vec<String>>(self, keywords, "args", Self::args)?;
        for (name, value) in keywords.take_pairs::<String, String>("env")? {
            self = self.env(name, value);
        }
        for (name, value) in keywords.take_rest(option)?.into_iter().flatten() {
            self = self.option(&name, value);
        }
        Ok(self)
    }
}

/// `None` leaves the option out.
fn apply<T: FromPython>(
    spec: JobSpec,
    keywords: &mut Keywords,
    key: &'static str,
    set: fn(JobSpec, T) -> JobSpec,
) -> Result<JobSpec> {
    Ok(match keywords.take::<Option<T>>(key)?.flatten() {
        Some(value) => set(spec, value),
        None => spec,
    })
}

/// The name and the text on sbatch's command line, unless the option is left out.
fn option(keyword: &str, value: &Bound<'_, PyAny>) -> Result<Option<(String, String)>> {
    let keyword = keyword.replace('_', "-");
    let known = find_option(&keyword);
    let name = known.map_or(&*keyword, |option| option.name);
    let needs_value =
        known.is_some_and(|option| option.value_name.is_some() && !option.is_value_optional);
    let switch = value.cast::<PyBool>().ok().map(|value| value.is_true());
    let text = match (name, switch) {
        _ if value.is_none() => return Ok(None),
        // These may be on by default, so leaving them out would not turn them off.
        ("requeue", Some(false)) => return Ok(Some(("no-requeue".into(), String::new()))),
        ("kill-on-invalid-dep", Some(is_on)) => if is_on { "yes" } else { "no" }.into(),
        ("wait-all-nodes" | "oom-kill-step", Some(is_on)) => u8::from(is_on).to_string(),
        (_, Some(false)) => return Ok(None),
        (_, Some(true)) if needs_value => return Err(wrong_type(value, "a value")),
        (_, Some(true)) => String::new(),
        _ if value.is_instance_of::<PyString>() => String::from_python(value)?,
        ("begin" | "deadline", _) => When::from_python(value)?.0.to_string(),
        _ => text_of(value, BOUNDS.contains(&name))?,
    };
    Ok(Some((name.to_owned(), text)))
}

/// As in sbatch, a name may be shortened.
fn find_option(name: &str) -> Option<&'static SbatchOption> {
    let mut starting = (SbatchOption::all().iter()).filter(|option| option.name.starts_with(name));
    let exact = starting.clone().find(|option| option.name == name);
    exact.or(starting.next().filter(|_| starting.next().is_none()))
}

fn text_of(value: &Bound<'_, PyAny>, must_be_positive: bool) -> Result<String> {
    let text = if value.is_instance_of::<PyDelta>() {
        TimeSpan::from_python(value)?.to_string()
    } else if value.is_instance_of::<PyDateTime>() {
        Timestamp::from_python(value)?.to_string()
    } else if is_memory(value)? {
        Memory::from_python(value)?.to_string()
    } else if value.hasattr("__fspath__")? {
        PathBuf::from_python(value)?.display().to_string()
    } else {
        number_or_text(value)?
    };
    if must_be_positive && (text.starts_with('-') || !value.is_truthy()?) {
        return Err(invalid_input(
            "it must be more than zero, which Slurm would read as no limit; to ask for that, give \
             the text \"0\"",
        ));
    }
    Ok(text)
}
