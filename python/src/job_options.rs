//! The keyword arguments of `submit`: sbatch's long options, and the crate's other names for them.

use std::{collections::BTreeMap, path::PathBuf};

use pyo3::{
    prelude::*,
    types::{PyBool, PyDateTime, PyDelta, PyString},
};
use slurmrest::model::{JobSpec, Memory, SbatchOption, TimeSpan, Timestamp};

use crate::{
    convert::{
        Argument, Dependency, FromPython, Indices, Names, When, is_collection, is_memory,
        is_unlimited, number_or_text, pairs,
    },
    error::{Result, invalid_input, wrong_type},
    keywords::{Configure, Keywords},
    methods,
};

/// The options that Slurm reads as having no bound when they are zero or -1.
const BOUNDS: [&str; 5] = ["time", "time-min", "mem", "mem-per-cpu", "mem-per-gpu"];
/// The options that take a list with commas, of which there must be at least one item.
const CHOICES: &str = "clusters export nodelist partition propagate qos reservation";
/// Those for which an empty list is the same as none.
const LISTS: &str = "acctg-freq exclude gres-flags hint mail-type mail-user profile";
/// Those that also take a mapping to counts, such as `{"gpu": 2}`.
const COUNTS: &str = "gpus gpus-per-node gpus-per-socket gpus-per-task gres licenses";
/// Those that take features, which must all be there.
const FEATURES: &str = "batch constraint prefer";

/// The value of an option that is named by another argument.
pub struct OptionValue(Py<PyAny>);

impl FromPython for OptionValue {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(value.clone().unbind()))
    }
}

impl OptionValue {
    pub fn set_on(self, spec: JobSpec, name: &str) -> Result<JobSpec> {
        let name = name.trim_start_matches('-');
        let option = Python::attach(|py| option(name, self.0.bind(py)))?;
        Ok((option.into_iter()).fold(spec, |spec, (name, text)| spec.option(&name, text)))
    }
}

impl Configure for JobSpec {
    fn configure(mut self, keywords: &mut Keywords) -> Result<Self> {
        self = apply(self, keywords, "name", |spec, Argument(name)| {
            spec.name(name)
        })?;
        self = apply(self, keywords, "time_limit", methods::job_spec::time_limit)?;
        self = apply(self, keywords, "tasks", Self::tasks)?;
        self = apply::<Memory>(self, keywords, "memory", Self::memory)?;
        self = apply::<PathBuf>(self, keywords, "working_directory", |spec, path| {
            spec.working_directory(path.display())
        })?;
        self = apply::<Vec<Argument>>(self, keywords, "args", Self::args)?;
        self = apply::<BTreeMap<String, Argument>>(self, keywords, "env", |spec, variables| {
            (variables.into_iter()).fold(spec, |spec, (name, value)| spec.env(name, value))
        })?;
        self = apply(self, keywords, "once", |spec, is_once| {
            if is_once { spec.once() } else { spec }
        })?;
        self = apply(self, keywords, "once_since", Self::once_since)?;
        self = apply(
            self,
            keywords,
            "wait_for_room",
            methods::job_spec::wait_for_room,
        )?;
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
        ("time" | "time-min", _) if is_unlimited(value)? => "UNLIMITED".into(),
        ("mem" | "mem-per-cpu" | "mem-per-gpu" | "tmp", _) if value.gt(0).unwrap_or(false) => {
            Memory::from_python(value)?.to_string()
        }
        ("array", _) => Indices::from_python(value)?.0,
        _ if is_collection(value) => match list_text(name, value)? {
            text if text.is_empty() => return Ok(None),
            text => text,
        },
        _ => text_of(value, BOUNDS.contains(&name))?,
    };
    Ok(Some((name.to_owned(), text)))
}

fn list_text(name: &str, value: &Bound<'_, PyAny>) -> Result<String> {
    let is_in = |names: &str| names.split(' ').any(|listed| listed == name);
    let items = || Vec::<String>::from_python(value);
    Ok(match name {
        "dependency" => Dependency::from_python(value)?.0.unwrap_or_default(),
        _ if value.hasattr("keys")? => {
            if !is_in(COUNTS) {
                return Err(wrong_type(value, "sbatch's text"));
            }
            let counts = pairs::<String, u64>(value)?.into_iter();
            Vec::from_iter(counts.map(|(name, count)| format!("{name}:{count}"))).join(",")
        }
        _ if is_in(CHOICES) => Names::from_python(value)?.0,
        _ if is_in(LISTS) || is_in(COUNTS) => items()?.join(","),
        _ if is_in(FEATURES) => {
            let features = items()?;
            if features.len() > 1 && features.iter().any(|feature| feature.contains('|')) {
                let message = "a list means all of its features; to use `|`, give one text";
                return Err(invalid_input(message));
            }
            features.join("&")
        }
        _ => return Err(wrong_type(value, "one value, or sbatch's text for it")),
    })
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
