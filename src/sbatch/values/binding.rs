//! How a job's tasks are spread over its nodes, and bound to generic resources.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use serde_json::Value as Json;

use super::{
    basic::LARGEST_SMALL_COUNT,
    value::{Value, Versions, bad_value, number, one_of},
};
use crate::{Error, Result, compat, dialect::jobs::submit::Component};

#[derive(Clone)]
pub struct Distribution {
    /// As Slurm writes it, without `*` and without the size of a plane.
    pub method: String,
    pub plane_size: Option<u32>,
}

#[derive(Clone, Default)]
pub struct GresFlags(pub BTreeSet<&'static str>);

impl Distribution {
    pub fn arbitrary() -> Self {
        Self {
            method: "arbitrary".to_owned(),
            plane_size: None,
        }
    }

    pub fn is_arbitrary(&self) -> bool {
        self.method.starts_with("arbitrary")
    }
}

impl Value for Distribution {
    fn read(text: &str) -> Result<Option<Self>> {
        const PACKING: [&str; 2] = ["pack", "nopack"];
        let lower = text.to_ascii_lowercase();
        if let Some(size) = lower.strip_prefix("plane=") {
            return Ok(Some(Self {
                method: "plane".to_owned(),
                plane_size: Some(number(size, 1, LARGEST_SMALL_COUNT)?),
            }));
        }
        let (levels, packing) = lower.split_once(',').unwrap_or((&lower, ""));
        let mut words: Vec<&str> = Vec::new();
        for level in levels.split(':').filter(|level| !level.is_empty()) {
            let is_alone = level == levels;
            words.push(match (level, &words[..]) {
                ("*", []) => "block",
                ("*", [_]) => "cyclic",
                ("*", [_, sockets]) => sockets,
                ("block" | "cyclic", [] | [_] | [_, _]) | ("fcyclic", [_] | [_, _]) => level,
                ("arbitrary" | "hostfile", _) if is_alone => "arbitrary",
                _ if is_alone && PACKING.contains(&level) => level,
                _ => return Err(bad_value(text, "a method like block:cyclic or plane=4")),
            });
        }
        let mut method = words.join(":");
        if !packing.is_empty() {
            method = format!("{method},{}", one_of(packing, &PACKING)?);
        }
        let plane_size = None;
        Ok((!words.is_empty()).then_some(Self { method, plane_size }))
    }
}

impl Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.plane_size {
            Some(size) => write!(f, "plane={size}"),
            None => self.method.fmt(f),
        }
    }
}

impl GresFlags {
    pub const ONE_TASK: &str = "one-task-per-sharing";
    pub const MANY_TASKS: &str = "multiple-tasks-per-sharing";
    pub const ENFORCE: &str = "enforce-binding";
    pub const DISABLE: &str = "disable-binding";
}

impl Value for GresFlags {
    fn read(text: &str) -> Result<Option<Self>> {
        let pairs = [
            [Self::ENFORCE, Self::DISABLE],
            [Self::ONE_TASK, Self::MANY_TASKS],
        ];
        let words = text.split(',').filter(|word| !word.is_empty());
        let flags: BTreeSet<_> =
            (words.map(|word| one_of(word, pairs.as_flattened()))).collect::<Result<_>>()?;
        if let Some([one, other]) =
            (pairs.iter()).find(|pair| pair.iter().all(|flag| flags.contains(flag)))
        {
            return Err(Error::invalid_input(format!("{one} excludes {other}")));
        }
        Ok((!flags.is_empty()).then_some(Self(flags)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        let flags = self.0.iter().filter_map(|&word| match word {
            Self::ENFORCE => Some("GRES_BINDING_ENFORCED"),
            Self::DISABLE => Some("GRES_BINDING_DISABLED"),
            Self::ONE_TASK => Some("GRES_ONE_TASK_PER_SHARING"),
            _ => None,
        });
        job.set_field(key, flags.collect::<Json>());
    }

    fn for_sbatch_key(&self) -> Json {
        let binding = self.0.iter().find(|word| word.ends_with("binding"));
        binding.copied().into()
    }

    fn needs(&self) -> Option<Versions> {
        (self.0.contains(Self::ONE_TASK)).then_some(&[compat::GRES_SHARING_FLAG])
    }
}

impl Display for GresFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().copied()).join(","))
    }
}
