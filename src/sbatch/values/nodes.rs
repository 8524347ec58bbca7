//! Which nodes a job gets, and which of their cores.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use super::{
    basic::{LARGEST_COUNT, LARGEST_SMALL_COUNT},
    times::Seconds,
    value::{Value, Versions, bad_value, display_field, number, number_field, one_of},
};
use crate::{Result, compat, dialect::jobs::submit::Component, model::ArrayTasks};

/// The most cores or threads that a job can set aside. The next bit tells threads from cores.
pub const MAX_SPECIALIZED: u32 = (1 << 15) - 1;
/// Slurm takes no larger number in a list of node counts.
const LONGEST_LIST: u32 = 16_384;

#[derive(Clone)]
pub struct Nodes {
    pub min: u32,
    pub max: Option<u32>,
    /// The counts that will do, if they were listed as in `1,2,4` or `2-8:2`.
    sizes: Option<ArrayTasks>,
}

/// A list of nodes or, if it has a `/`, a file of them.
#[derive(Clone)]
pub struct Hosts(pub String);

/// Whose jobs may still share the nodes: `exclusive` for nobody's, `user`, `mcs` and so on.
#[derive(Clone)]
pub struct Sharing(&'static str);

/// `--extra-node-info`: the sockets of a node, the cores of a socket and the threads of a core.
#[derive(Clone)]
pub struct NodeShape(pub [Option<u32>; 3]);

#[derive(Clone)]
pub struct Hints {
    text: String,
    pub words: Vec<&'static str>,
}

/// `--core-spec`.
#[derive(Clone)]
pub struct SpecializedCores(u32);

#[derive(Clone)]
pub struct SegmentSize(pub u32);

/// `--switches`.
#[derive(Clone)]
pub struct NetworkSwitches {
    count: Option<u32>,
    wait: Option<Seconds>,
}

display_field! {
    Hosts => 0, Sharing => 0, Hints => text, SpecializedCores => 0, SegmentSize => 0,
}

impl Nodes {
    pub fn at_least(min: u32) -> Self {
        Self {
            min,
            max: None,
            sizes: None,
        }
    }

    /// Whether the job asks for one number of nodes rather than a range.
    pub fn is_fixed(&self) -> bool {
        self.max.is_none_or(|max| max == self.min)
    }
}

impl Value for Nodes {
    fn read(text: &str) -> Result<Option<Self>> {
        let count = |text: &str| match text.strip_suffix(['k', 'K']) {
            Some(kibi) => Some(number(kibi, 0, LARGEST_COUNT / 1024).ok()? * 1024),
            None => number(text, 0, LARGEST_COUNT).ok(),
        };
        let range = || {
            let (min, max) = text.split_once('-').unwrap_or((text, text));
            let (min, max) = (count(min)?, Some(count(max)?).filter(|&max| max > 0));
            let sizes = None;
            (max.is_none_or(|max| min <= max)).then_some(Self { min, max, sizes })
        };
        let list = || {
            let sizes: ArrayTasks = text.parse().ok()?;
            let is_short = sizes.count() <= LONGEST_LIST.into() && sizes.max_running().is_none();
            let mut counts: BTreeSet<u32> = is_short.then(|| sizes.iter().collect())?;
            // Slurm leaves out the end of a range that has a step.
            if let Some((range, _)) = text.split_once(':') {
                counts.remove(&count(range.rsplit('-').next()?)?);
            }
            Some(Self {
                min: *counts.first()?,
                max: counts.last().copied(),
                sizes: Some(sizes),
            })
        };
        let is_list = text.contains([',', ':']);
        let nodes = if is_list { list() } else { range() };
        let expected = "a number of nodes like 2, a range like 2-4 or a list like 1,2,4";
        nodes.map(Some).ok_or_else(|| bad_value(text, expected))
    }

    /// The least and the most are written with the other counts.
    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.sizes.as_ref().map(ToString::to_string));
    }

    fn needs(&self) -> Option<Versions> {
        self.sizes.is_some().then_some(&[compat::JOB_FIELDS])
    }
}

impl Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.sizes, self.max) {
            (Some(sizes), _) => sizes.fmt(f),
            (None, Some(max)) if max == self.min => max.fmt(f),
            // A range up to 0 has no upper end.
            (None, max) => write!(f, "{}-{}", self.min, max.unwrap_or(0)),
        }
    }
}

impl Value for Hosts {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok((!text.is_empty()).then(|| Self(text.to_owned())))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, [self.0.as_str()]);
    }
}

impl Value for Sharing {
    fn read(text: &str) -> Result<Option<Self>> {
        if text.is_empty() || one_of(text, &["exclusive", "allocation"]).is_ok() {
            return Ok(Some(Self("exclusive")));
        }
        let word = one_of(text, &["user", "mcs", "topo", "oversubscribe"])?;
        Ok(Some(Self(word)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        let shared_with = match self.0 {
            "exclusive" => "none",
            word => word,
        };
        job.set_field(key, [shared_with]);
    }

    fn needs(&self) -> Option<Versions> {
        (self.0 == "topo").then_some(&[compat::TOPOLOGY_FIELDS])
    }
}

impl Value for NodeShape {
    fn read(text: &str) -> Result<Option<Self>> {
        let mut counts = [None; 3];
        for (count, part) in counts.iter_mut().zip(text.split(':')) {
            // Of a range, only the lower end counts.
            let least = part.split('-').next().unwrap_or(part);
            if !["", "*"].contains(&least) {
                *count = Some(number(least, 1, LARGEST_SMALL_COUNT)?);
            }
        }
        Ok(Some(Self(counts)))
    }
}

impl Display for NodeShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self
            .0
            .map(|part| part.map_or("*".into(), |count| count.to_string()));
        f.write_str(&parts.join(":"))
    }
}

impl Value for Hints {
    fn read(text: &str) -> Result<Option<Self>> {
        const HINTS: [&str; 4] = [
            "compute_bound",
            "memory_bound",
            "multithread",
            "nomultithread",
        ];
        let words = text.split(',').map(|word| one_of(word, &HINTS));
        Ok(Some(Self {
            text: text.to_owned(),
            words: words.collect::<Result<_>>()?,
        }))
    }
}

impl Value for SpecializedCores {
    fn read(text: &str) -> Result<Option<Self>> {
        Ok(Some(Self(number(text, 0, MAX_SPECIALIZED)?)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.0);
    }

    /// The field refuses 0, which gives a job the cores that the site sets aside.
    fn needs(&self) -> Option<Versions> {
        (self.0 == 0).then_some(&[compat::SBATCH_KEYS])
    }
}

impl Value for SegmentSize {
    fn read(text: &str) -> Result<Option<Self>> {
        let size = number(text, 0, LARGEST_SMALL_COUNT)?;
        Ok((size > 0).then_some(Self(size)))
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, number_field(self.0));
    }
}

impl Value for NetworkSwitches {
    fn read(text: &str) -> Result<Option<Self>> {
        let (count, wait) = match text.split_once('@') {
            Some(("", wait)) => (None, Seconds::read(wait)?),
            Some((count, wait)) => (Some(count), Seconds::read(wait)?),
            None => (Some(text), None),
        };
        let count = count
            .map(|text| number(text, 1, LARGEST_COUNT))
            .transpose()?;
        Ok(Some(Self { count, wait }))
    }

    fn after(self, earlier: Self) -> Self {
        Self {
            count: self.count.or(earlier.count),
            wait: self.wait.or(earlier.wait),
        }
    }

    fn write_fields(&self, key: &str, job: &mut Component) {
        job.set_field(key, self.count.map(number_field));
        job.set_field("wait_for_switch", self.wait.as_ref().map(|wait| wait.0));
    }
}

impl Display for NetworkSwitches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.count.map_or(Ok(()), |count| count.fmt(f))?;
        (self.wait.as_ref()).map_or(Ok(()), |wait| write!(f, "@{wait}"))
    }
}
