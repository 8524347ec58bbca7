mod settings;

use serde::{Deserialize, Serialize};
pub use settings::ReservationSettings;

use super::{Timestamp, Tres, macros::named_enum};

/// Resources set aside for a time: what `scontrol show reservation` tells.
///
/// In the lists of who may use it, a name with a leading `-` is one who may not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reservation {
    /// The name, for `--reservation`.
    pub name: String,
    /// When it starts.
    pub start_time: Timestamp,
    /// When it ends.
    pub end_time: Timestamp,
    /// Its nodes, as a hostlist.
    pub nodes: Option<String>,
    /// How many nodes it has.
    pub node_count: u32,
    /// The resources that it holds.
    pub tres: Tres,
    /// The partition that its nodes are taken from.
    pub partition: Option<String>,
    /// The features that its nodes must have.
    pub features: Option<String>,
    /// The licences that it holds, such as `matlab:2`.
    pub licenses: Option<String>,
    /// The users who may use it.
    pub users: Vec<String>,
    /// The Unix groups that may use it.
    pub groups: Vec<String>,
    /// The accounts that may use it.
    pub accounts: Vec<String>,
    /// Maintenance, Daily and the like. Some versions omit PURGE_COMP or REPLACE_DOWN.
    pub flags: Vec<ReservationFlag>,
}

impl Reservation {
    /// Whether it is in force at this time.
    pub fn is_active(&self, time: Timestamp) -> bool {
        (self.start_time..self.end_time).contains(&time)
    }
}

named_enum! {
    /// An option of a reservation.
    pub enum ReservationFlag {
        /// It is for maintenance, and counts as planned down time.
        Maintenance = "MAINT",
        /// It was made without regard to running jobs.
        IgnoreJobs = "IGNORE_JOBS",
        /// It may share nodes with other reservations.
        Overlap = "OVERLAP",
        /// Its nodes were named, not chosen by Slurm.
        SpecificNodes = "SPEC_NODES",
        /// It has every node.
        AllNodes = "ALL_NODES",
        /// Jobs in it may also use resources and time outside it.
        Flex = "FLEX",
        /// It takes suitable jobs that did not ask for it.
        Magnetic = "MAGNETIC",
        /// It holds only licences or burst buffers, and its jobs may run on any node.
        AnyNodes = "ANY_NODES",
        /// It has every node of its partition, also those that are added later.
        PartitionNodes = "PART_NODES",
        /// It keeps its nodes even if they go down.
        Static = "STATIC" | "STATIC_ALLOC",
        /// Its users may remove it.
        UserDelete = "USER_DELETE",
        /// It repeats every hour.
        Hourly = "HOURLY",
        /// It repeats from Monday to Friday.
        Weekday = "WEEKDAY",
        /// It repeats on Saturday and Sunday.
        Weekend = "WEEKEND",
        /// It repeats every day.
        Daily = "DAILY",
        /// It repeats every week.
        Weekly = "WEEKLY",
    }
}
