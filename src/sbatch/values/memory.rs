//! How much memory a job gets, and which NUMA domains its tasks are bound to.

use std::fmt::{self, Display};

use serde_json::Value as Json;

use super::{
    basic::LARGEST_COUNT,
    value::{Value, bad_value, display_field, number},
};
use crate::{
    Result,
    dialect::jobs::submit::Component,
    model::{Memory, TimeSpan},
};

/// No node has more NUMA domains.
const MAX_REPEATS: u32 = 16_384;

#[derive(Clone)]
pub struct Mebibytes(pub u64);

/// `--mem-update`.
#[derive(Clone)]
pub struct MemoryUpdate {
    percent: u32,
    minutes: u64,
}

#[derive(Clone, Default)]
pub struct MemoryBinding {
    pub is_verbose: Option<bool>,
    is_preference: bool,
    pub is_sorted: bool,
    /// `none`, `rank`, `local`, `map_mem` or `mask_mem`.
    method: Option<&'static str>,
    list: Option<String>,
}

display_field! { Mebibytes => 0 }

impl Value for Mebibytes {
    fn read(text: &str) -> Result<Option<Self>> {
        let amount = text.parse::<Memory>()?.mib();
        if amount > LARGEST_COUNT.into() {
            return Err(bad_value(text, "an amount that a node can have"));
        }
        Ok(Some(Self(amount)))
    }

    fn to_json(&self) -> Json {
        self.0.into()
    }
}

impl Value for MemoryUpdate {
    fn read(text: &str) -> Result<Option<Self>> {
        let expected = || bad_value(text, "a margin and a delay like 20@10");
        let (percent, delay) = text.split_once('@').ok_or_else(expected)?;
        let percent = number(percent, 1, u16::MAX.into())?;
        let minutes = delay.parse::<TimeSpan>()?.as_mins();
        if !(1..=u16::MAX.into()).contains(&minutes) {
            return Err(expected());
        }
        Ok(Some(Self { percent, minutes }))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.percent);
        job.set_field("memory_update_delay", self.minutes);
    }
}

impl Display for MemoryUpdate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.percent, self.minutes)
    }
}

impl MemoryBinding {
    /// The flags that are set, in Slurm's words and order.
    pub fn words(&self) -> Vec<&'static str> {
        let words = [
            (self.is_verbose == Some(true)).then_some("verbose"),
            self.is_preference.then_some("prefer"),
            self.is_sorted.then_some("sort"),
            self.method,
        ];
        words.into_iter().flatten().collect()
    }

    /// Adds an item such as `0x3`, or `1*4` for four of the same, to the map or the masks.
    fn push(&mut self, item: &str) -> Result<()> {
        let (item, times) = item.split_once('*').unwrap_or((item, "1"));
        let list = self.list.get_or_insert_default();
        for _ in 0..number(times, 1, MAX_REPEATS)? {
            let is_number = |digit: char| digit.is_ascii_hexdigit() || digit == 'x';
            if item.is_empty() || !item.chars().all(is_number) || list.len() > 1 << 20 {
                return Err(bad_value(item, "a NUMA domain or a mask"));
            }
            list.extend([if list.is_empty() { "" } else { "," }, item]);
        }
        Ok(())
    }
}

impl Value for MemoryBinding {
    fn read(text: &str) -> Result<Option<Self>> {
        let mut binding = Self::default();
        for word in text.split(',') {
            let (name, first_item) = word.split_once([':', '=']).unwrap_or((word, ""));
            match name.to_ascii_lowercase().as_str() {
                "v" | "verbose" => binding.is_verbose = Some(true),
                "q" | "quiet" => binding.is_verbose = Some(false),
                "p" | "prefer" => binding.is_preference = true,
                "sort" => binding.is_sorted = true,
                "nosort" => binding.is_sorted = false,
                "no" | "none" => (binding.method, binding.list) = (Some("none"), None),
                "rank" => (binding.method, binding.list) = (Some("rank"), None),
                "local" => (binding.method, binding.list) = (Some("local"), None),
                "map_mem" | "mapmem" => {
                    (binding.method, binding.list) = (Some("map_mem"), None);
                    binding.push(first_item)?;
                }
                "mask_mem" | "maskmem" => {
                    (binding.method, binding.list) = (Some("mask_mem"), None);
                    binding.push(first_item)?;
                }
                _ if binding.list.is_some() => binding.push(word)?,
                _ => return Err(bad_value(word, "a binding like local or map_mem:0,1")),
            }
        }
        Ok(Some(binding))
    }

    /// In `sbatch`, the earlier flags stay.
    fn after(self, earlier: Self) -> Self {
        Self {
            is_verbose: self.is_verbose.or(earlier.is_verbose),
            is_preference: self.is_preference || earlier.is_preference,
            is_sorted: self.is_sorted || earlier.is_sorted,
            method: self.method.or(earlier.method),
            list: self.list.or(earlier.list.filter(|_| self.method.is_none())),
        }
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        let flag = |word: &str| word.trim_end_matches("_mem").to_ascii_uppercase();
        let flags: Json = self.words().into_iter().map(flag).collect();
        job.set_field(key, self.list.clone());
        job.set_field("memory_binding_type", flags);
    }

    fn for_sbatch_key(&self) -> Json {
        (!self.words().is_empty()).then(|| self.to_string()).into()
    }
}

impl Display for MemoryBinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(","))?;
        (self.list.as_ref()).map_or(Ok(()), |list| write!(f, ":{list}"))
    }
}
