use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::macros::serde_as_text;
use crate::Error;

/// The settings of slurmctld that decide which jobs it takes: a part of `scontrol show config`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ControllerSettings {
    /// Whether the cluster has an accounting database.
    pub has_accounting: bool,
    /// `AccountingStorageEnforce` and `EnforcePartLimits`.
    pub enforcement: Enforcement,
    /// `JobSubmitPlugins`: the site's own code, which may change or refuse any job.
    pub job_submit_plugins: Vec<String>,
    /// `PrivateData`: what ordinary users may not list, such as `partitions`.
    pub private_data: Vec<String>,
    /// `SlurmUser`, who passes the same checks as root.
    pub slurm_user: String,
    /// Whether past usage decays (`PriorityDecayHalfLife`) or is cleared at intervals
    /// (`PriorityUsageResetPeriod`), so that a spent allocation comes back.
    pub usage_expires: Option<bool>,
}

/// Which rules slurmctld applies when a job is submitted. Its default is none of them.
///
/// The text form is the value of `AccountingStorageEnforce`, with the word `partitions` added if
/// `EnforcePartLimits` is `ANY` or `ALL`: `associations,limits,qos,partitions`, or `none`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Enforcement {
    /// A job needs an association.
    pub associations: bool,
    /// The limits of associations and QOS apply.
    pub limits: bool,
    /// A job's QOS must be one of its association's.
    pub qos: bool,
    /// A job needs a workload characterization key.
    pub wckeys: bool,
    /// A job that its partition will never start is rejected instead of left pending.
    pub partitions: bool,
}

impl Enforcement {
    /// `associations,limits,qos,partitions`. What passes this is taken under any laxer setting.
    pub const STRICT: Self = Self {
        associations: true,
        limits: true,
        qos: true,
        wckeys: false,
        partitions: true,
    };

    /// Adds what one word turns on. Returns false for a word that is not known.
    pub(crate) fn turn_on(&mut self, word: &str) -> bool {
        match word.to_ascii_lowercase().as_str() {
            "associations" => self.associations = true,
            "limits" | "safe" => self.limits = true,
            "qos" => self.qos = true,
            "wckeys" => self.wckeys = true,
            "all" => (self.limits, self.qos, self.wckeys) = (true, true, true),
            "partitions" => self.partitions = true,
            "none" | "nojobs" | "nosteps" => {}
            _ => return false,
        }
        self.associations |= self.limits || self.qos || self.wckeys;
        true
    }
}

impl FromStr for Enforcement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut enforcement = Self::default();
        let mut words = text.split([',', ' ']).filter(|word| !word.is_empty());
        if words.all(|word| enforcement.turn_on(word)) {
            return Ok(enforcement);
        }
        Err(Error::invalid_input(
            "write none, or some of associations,limits,qos,safe,wckeys as in \
             AccountingStorageEnforce, and add partitions unless EnforcePartLimits is NO",
        ))
    }
}

impl fmt::Display for Enforcement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            ("associations", self.associations),
            ("limits", self.limits),
            ("qos", self.qos),
            ("wckeys", self.wckeys),
            ("partitions", self.partitions),
        ];
        let on: Vec<&str> = (words.into_iter())
            .filter_map(|(word, is_on)| is_on.then_some(word))
            .collect();
        if on.is_empty() {
            f.pad("none")
        } else {
            f.pad(&on.join(","))
        }
    }
}

serde_as_text!(Enforcement);
