//! Why a job is pending.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Whether a pending job will start if everybody leaves it alone, from best to worst.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outlook {
    /// It starts when its turn comes.
    #[default]
    Waiting,
    /// It starts once somebody releases it, raises its allocation, or brings a partition or a node back.
    NeedsAction,
    /// It can never start, unless the job or the site's rules are changed.
    Never,
}

/// Declares each reason as `Variant = "code", Outlook, "sentence";`.
macro_rules! reasons {
    ($($variant:ident = $code:literal, $outlook:ident, $sentence:literal;)*) => {
        /// Why a job is pending. It is written as Slurm's code, which `squeue` shows.
        ///
        /// ```
        /// use slurmrest::model::{Outlook, PendingReason};
        ///
        /// let reason = PendingReason::from("DependencyNeverSatisfied");
        /// assert_eq!(reason.outlook(), Outlook::Never);
        /// ```
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        #[non_exhaustive]
        pub enum PendingReason {
            $(#[doc = $sentence] $variant,)*
            /// A limit of an association or a QOS stops it.
            Limit(LimitReason),
            /// A code that this crate does not know, as Slurm sent it.
            Other(String),
        }

        impl PendingReason {
            /// Slurm's code.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $code,)*
                    Self::Limit(LimitReason { code, .. }) | Self::Other(code) => code,
                }
            }

            /// What the code alone tells. [`Client::why`](crate::Client::why) also looks at the job's
            /// limits and nodes, and at the jobs that it waits for.
            pub fn outlook(&self) -> Outlook {
                match self {
                    $(Self::$variant => Outlook::$outlook,)*
                    Self::Limit(limit) if limit.is_per_job() => Outlook::Never,
                    Self::Limit(_) | Self::Other(_) => Outlook::Waiting,
                }
            }

            /// The reason in a sentence.
            pub fn sentence(&self) -> String {
                match self {
                    $(Self::$variant => $sentence.to_owned(),)*
                    Self::Limit(limit) => limit.sentence(),
                    Self::Other(code) => format!("Slurm gives the reason {code}."),
                }
            }
        }

        impl From<&str> for PendingReason {
            fn from(code: &str) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => LimitReason::parse(code).map_or_else(|| Self::Other(code.into()), Self::Limit),
                }
            }
        }
    };
}

reasons! {
    NotYetConsidered = "None", Waiting, "The scheduler has not considered it yet.";
    Deferred = "SchedDefer", Waiting, "The site puts off scheduling new jobs for a moment.";
    Priority = "Priority", Waiting, "Jobs with a higher priority are ahead of it.";
    Resources = "Resources", Waiting, "It is next in line, and waits for resources to become free.";
    Dependency = "Dependency", Waiting, "It waits for another job.";
    BeginTime = "BeginTime", Waiting, "Its earliest start time has not come yet.";
    Licenses = "Licenses", Waiting, "It waits for licences to become free.";
    Reservation = "Reservation", Waiting, "It waits for its reservation to start, or for room in it.";
    ArrayThrottle = "JobArrayTaskLimit", Waiting, "Its array already runs as many tasks as it may at once.";
    Prolog = "Prolog", Waiting, "The site's prolog is still running for it.";
    Cleaning = "Cleaning", Waiting, "It was requeued, and its last run is still being cleaned up.";
    NodesUnavailable = "ReqNodeNotAvail", Waiting, "Nodes that it needs are down, drained or reserved.";
    Constraints = "Constraints", Waiting, "No free nodes meet its constraints at present.";
    BurstBufferResources = "BurstBufferResources", Waiting, "It waits for room in the burst buffer.";
    BurstBufferStageIn = "BurstBufferStageIn", Waiting, "Its files are being copied into the burst buffer.";
    MpiPortsBusy = "MpiPortsBusy", Waiting, "It waits for MPI ports to become free.";
    MaxPoweredUpNodes = "MaxPoweredUpNodes", Waiting, "The site may not power up any more nodes.";
    FederationLock = "FedJobLock", Waiting, "Another cluster of the federation is considering it.";
    AccountingPolicy = "AccountingPolicy", Waiting, "A limit of an association or a QOS stops it; Slurm does not say which.";
    UsageThreshold = "QOSUsageThreshold", Waiting, "Its association has used more than its QOS's UsageThreshold allows.";

    HeldByUser = "JobHeldUser", NeedsAction, "It is held, until its owner releases it.";
    HeldByAdmin = "JobHeldAdmin", NeedsAction, "It is held, until an administrator releases it.";
    RequeuedTooOften = "JobHoldMaxRequeue", NeedsAction, "It was requeued too often, and is held until someone releases it.";
    ReservationDeleted = "ReservationDeleted", NeedsAction, "Its reservation was deleted, and it is held until someone releases it.";
    BurstBufferFailed = "BurstBufferOperation", NeedsAction, "Preparing its burst buffer failed.";
    PartitionDown = "PartitionDown", NeedsAction, "Its partition is down, until an administrator brings it up.";
    PartitionInactive = "PartitionInactive", NeedsAction, "Its partition is inactive, until an administrator brings it up.";
    NodeDown = "NodeDown", NeedsAction, "A node that it needs is down.";

    DependencyNeverSatisfied = "DependencyNeverSatisfied", Never, "A job that it depends on did not end as it needs.";
    PartitionTimeLimit = "PartitionTimeLimit", Never, "It asks for more time than its partition allows.";
    PartitionNodeLimit = "PartitionNodeLimit", Never, "It asks for more or fewer nodes than its partition allows.";
    PartitionConfig = "PartitionConfig", Never, "Its partition does not have, or does not allow, what it asks for.";
    MemoryLimit = "MaxMemPerLimit", Never, "It asks for more memory than MaxMemPerCPU or MaxMemPerNode allows.";
    BadConstraints = "BadConstraints", Never, "No nodes can meet its constraints.";
    InvalidAccount = "InvalidAccount", Never, "Its owner has no association with its account.";
    InvalidQos = "InvalidQOS", Never, "Its owner may not use its QOS.";
    AccountNotAllowed = "AccountNotAllowed", Never, "Its partition does not allow its account.";
    QosNotAllowed = "QOSNotAllowed", Never, "Its partition does not allow its QOS.";
    ReservationInvalid = "ReservationInvalid", Never, "It may not use its reservation, or that has ended.";
}

/// What a code such as `AssocGrpCpuLimit` or `QOSMaxWallDurationPerJobLimit` says.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct LimitReason {
    /// Slurm's code.
    pub code: String,
    /// Whether a QOS sets the limit. Otherwise the user's association does, or an account above it.
    pub is_of_qos: bool,
    /// Its name in sacctmgr, such as `GrpTRES`.
    pub limit: &'static str,
    /// The type of resource that it counts, such as `cpu` or `gres`, if Slurm names one.
    pub resource: Option<&'static str>,
}

/// The words for resources in a code, longest first, and their types as TRES.
const RESOURCES: [(&str, Option<&str>); 11] = [
    ("Billing", Some("billing")),
    ("License", Some("license")),
    ("Unknown", None),
    ("Energy", Some("energy")),
    ("Memory", Some("mem")),
    ("GRES", Some("gres")),
    ("Node", Some("node")),
    ("Cpu", Some("cpu")),
    ("CPU", Some("cpu")),
    ("Mem", Some("mem")),
    ("BB", Some("bb")),
];

impl LimitReason {
    /// Whether the limit is about each job alone, so that no other job's end can help.
    pub fn is_per_job(&self) -> bool {
        const PER_JOB: [&str; 5] = [
            "MaxTRES",
            "MaxTRESPerNode",
            "MaxTRESMins",
            "MaxWall",
            "MinTRES",
        ];
        PER_JOB.contains(&self.limit)
    }

    /// Whether past jobs use the limit up, so that it stays reached after they have ended.
    pub fn is_allocation(&self) -> bool {
        matches!(self.limit, "GrpTRESMins" | "GrpWall")
    }

    /// A code is its owner, `Grp`, `Max` or `Min`, the resource, and what is counted.
    fn parse(code: &str) -> Option<Self> {
        let of_association = code.strip_prefix("Assoc");
        let rest = of_association.or(code.strip_prefix("QOS")).unwrap_or(code);
        let (kind, rest) = rest.split_at_checked(3)?;
        let rest = rest.strip_suffix("Limit").unwrap_or(rest);
        let resource = RESOURCES.iter().find(|(word, _)| rest.starts_with(word));
        let counted = &rest[resource.map_or(0, |(word, _)| word.len())..];
        let limit = match (kind, resource.is_some(), counted) {
            ("Grp", true, "") => "GrpTRES",
            ("Grp", true, "Minutes") => "GrpTRESMins",
            ("Grp", true, "RunMinutes") => "GrpTRESRunMins",
            ("Max", true, "PerJob") => "MaxTRES",
            ("Max", true, "PerNode") => "MaxTRESPerNode",
            ("Max", true, "PerUser") => "MaxTRESPerUser",
            ("Max", true, "PerAccount") => "MaxTRESPerAccount",
            ("Max", true, "MinutesPerJob") => "MaxTRESMins",
            ("Max", true, "RunMinsPerUser") => "MaxTRESRunMinsPerUser",
            ("Max", true, "RunMinsPerAccount") => "MaxTRESRunMinsPerAccount",
            ("Min", true, "" | "NotSatisfied") => "MinTRES",
            ("Grp", false, "Jobs") => "GrpJobs",
            ("Grp", false, "SubmitJobs") => "GrpSubmitJobs",
            ("Grp", false, "Wall") => "GrpWall",
            ("Max", false, "WallDurationPerJob") => "MaxWall",
            ("Max", false, "Jobs") => "MaxJobs",
            ("Max", false, "JobsPerUser") => "MaxJobsPerUser",
            ("Max", false, "JobsPerAccount") => "MaxJobsPerAccount",
            ("Max", false, "SubmitJob") => "MaxSubmitJobs",
            ("Max", false, "SubmitJobPerUser") => "MaxSubmitJobsPerUser",
            ("Max", false, "SubmitJobsPerAccount") => "MaxSubmitJobsPerAccount",
            _ => return None,
        };
        Some(Self {
            code: code.to_owned(),
            is_of_qos: of_association.is_none(),
            limit,
            resource: resource.and_then(|&(_, name)| name),
        })
    }

    fn sentence(&self) -> String {
        let owner = if self.is_of_qos {
            "a QOS"
        } else {
            "its association, or an account above that"
        };
        let resource = self.resource.map(|name| format!(" on {name}"));
        let (limit, resource) = (self.limit, resource.unwrap_or_default());
        format!("The limit {limit}{resource} of {owner} stops it.")
    }
}

impl From<String> for PendingReason {
    fn from(code: String) -> Self {
        code.as_str().into()
    }
}

impl From<PendingReason> for String {
    fn from(reason: PendingReason) -> Self {
        reason.as_str().to_owned()
    }
}

impl fmt::Display for PendingReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
