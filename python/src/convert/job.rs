//! What people give for a job's command and options, as the text that sbatch takes.

use pyo3::{
    prelude::*,
    types::{PyBytes, PyFloat, PyRange, PyString},
};
use slurmrest::model::{ArrayTasks, JobId};

use super::{FromPython, Import, collect_bounded, number_or_text, pairs};
use crate::{
    error::{Result, invalid_input, wrong_type},
    handle::Handle,
};

static FSPATH: Import = Import::new("os.fspath");

/// One word of a command, or a variable's value: text, a number or a path.
pub struct Argument(pub String);

/// A line for the shell, or a program and its arguments.
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

/// Some names, with commas between them.
pub struct Names(pub String);

/// The text of `--array`.
pub struct Indices(pub String);

/// The text of `--dependency`, unless a list leaves nothing to wait for.
pub struct Dependency(pub Option<String>);

/// Whether it is several values, such as a list, a set or a generator.
pub fn is_collection(value: &Bound<'_, PyAny>) -> bool {
    let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
    !is_text && value.get_type().hasattr("__iter__").unwrap_or(false)
}

impl FromPython for Argument {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        let text = if value.hasattr("__fspath__")? {
            String::from_python(&FSPATH.get(value.py())?.call1((value,))?)?
        } else if value.is_instance_of::<PyFloat>() {
            value.str()?.to_string()
        } else if value.is_instance_of::<PyString>() {
            String::from_python(value)?
        } else {
            number_or_text(value).map_err(|_| wrong_type(value, "text, a number or a path"))?
        };
        Ok(Self(text))
    }
}

impl From<Argument> for String {
    fn from(argument: Argument) -> Self {
        argument.0
    }
}

impl FromPython for Command {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if value.is_instance_of::<PyString>() {
            return String::from_python(value).map(Self::Line);
        }
        let words = Vec::<Argument>::from_python(value)?;
        Ok(Self::Words(words.into_iter().map(String::from).collect()))
    }
}

/// None at all is an error, since Slurm would then choose among all.
impl FromPython for Names {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        let names = Vec::<String>::from_python(value)?;
        if names.is_empty() {
            return Err(invalid_input(
                "the list is empty; name one, or leave it out",
            ));
        }
        Ok(Self(names.join(",")))
    }
}

impl FromPython for Indices {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if let Ok(tasks) = Handle::value_of::<ArrayTasks>(value) {
            return Ok(Self(tasks.to_string()));
        }
        if !is_collection(value) {
            return number_or_text(value).map(Self);
        }
        let index = |item: PyResult<Bound<'_, PyAny>>| {
            let text = number_or_text(&item?)?;
            (text.parse::<u32>())
                .map_err(|_| invalid_input(format!("{text:?} is not the index of a task")))
        };
        let indices = collect_bounded(value.try_iter()?.map(index))
            .map_err(|_| invalid_input("that is more tasks than Slurm allows in an array"))?;
        let mut indices = indices.into_iter().collect::<Result<Vec<_>>>()?;
        indices.sort_unstable();
        indices.dedup();
        // Slurm tells the job its step, in `SLURM_ARRAY_TASK_STEP`.
        let step = match indices[..] {
            [] => return Err(invalid_input("it is empty, so there is no task to run")),
            [first, second, ..] if value.is_instance_of::<PyRange>() => second - first,
            _ => 1,
        };
        let runs = indices.chunk_by(|earlier, later| later - earlier == step);
        let runs = runs.map(|run| format!("{}-{}:{step}", run[0], run[run.len() - 1]));
        let tasks: ArrayTasks = Vec::from_iter(runs).join(",").parse()?;
        Ok(Self(tasks.to_string()))
    }
}

/// The jobs in a list must all succeed. A mapping has jobs for each kind of dependency.
impl FromPython for Dependency {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self> {
        if !is_collection(value) {
            return number_or_text(value).map(|text| Self(Some(text)));
        }
        let all = |list: Vec<String>| Self((!list.is_empty()).then(|| list.join(",")));
        let mut conditions = Vec::new();
        if value.hasattr("keys")? {
            for (kind, jobs) in pairs::<String, Vec<JobId>>(value)? {
                conditions.extend(after(&kind, &jobs));
            }
            return Ok(all(conditions));
        }
        let mut jobs = Vec::new();
        for item in value.try_iter()? {
            let text = number_or_text(&item?)?;
            if text.trim().starts_with(char::is_alphabetic) {
                conditions.push(text);
            } else {
                jobs.push(text.parse()?);
            }
        }
        conditions.splice(..0, after("afterok", &jobs));
        Ok(all(conditions))
    }
}

fn after(kind: &str, jobs: &[JobId]) -> Option<String> {
    let ids = Vec::from_iter(jobs.iter().map(JobId::to_string));
    (!ids.is_empty()).then(|| format!("{kind}:{}", ids.join(":")))
}
