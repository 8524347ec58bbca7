use crate::{
    Error, Result,
    model::{TimeChange, TimeSpan, macros::named_enum},
};

/// The names that scontrol takes, each with the length of its shortest abbreviation. Of the names
/// that a word abbreviates, the first is meant.
const SCONTROL_NAMES: [(&str, usize, ReservationFlag); 22] = {
    use ReservationFlag::*;
    [
        ("MAINTENANCE", 3, Maintenance),
        ("OVERLAP", 1, Overlap),
        ("FLEX", 1, Flex),
        ("IGNORE_JOBS", 1, IgnoreJobs),
        ("HOURLY", 1, Hourly),
        ("DAILY", 1, Daily),
        ("WEEKDAY", 1, Weekday),
        ("WEEKEND", 1, Weekend),
        ("WEEKLY", 1, Weekly),
        ("ANY_NODES", 1, AnyNodes),
        ("LICENSE_ONLY", 1, AnyNodes),
        ("STATIC_ALLOC", 1, Static),
        ("PART_NODES", 2, PartitionNodes),
        ("MAGNETIC", 3, Magnetic),
        ("PROMISCUOUS", 2, Magnetic),
        ("PURGE_COMP", 2, PurgeCompleted),
        ("TIME_FLOAT", 1, TimeFloat),
        ("REPLACE", 1, Replace),
        ("REPLACE_DOWN", 8, ReplaceDown),
        ("NO_HOLD_JOBS_AFTER_END", 1, NoHoldJobsAfterEnd),
        ("USER_DELETE", 1, UserDelete),
        ("FORCE_START", 1, ForceStart),
    ]
};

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
        /// It is removed once no job has used it for a while.
        PurgeCompleted = "PURGE_COMP",
        /// Its start stays the same time ahead, and so never comes.
        TimeFloat = "TIME_FLOAT",
        /// Its nodes that are busy, down or drained are replaced with idle ones.
        Replace = "REPLACE",
        /// Its nodes that are down or drained are replaced.
        ReplaceDown = "REPLACE_DOWN",
        /// Jobs that still wait for it when it ends are not held.
        NoHoldJobsAfterEnd = "NO_HOLD_JOBS_AFTER_END",
        /// It repeats, and its first start may be in the past.
        ForceStart = "FORCE_START",
    }
}

impl ReservationFlag {
    /// Reads a word as scontrol reads one in `Flags=`. The time is that of `purge_comp=15`.
    pub(super) fn as_scontrol_reads_it(&self) -> Result<(Self, Option<TimeSpan>)> {
        if matches!(self, Self::AllNodes | Self::SpecificNodes) {
            return Err(Error::invalid_input(format!(
                "Slurm itself sets the flag {self}; give the reservation its nodes instead"
            )));
        }
        let word = self.as_str().trim().to_ascii_uppercase();
        let (name, time) =
            (word.split_once('=')).map_or((&*word, None), |(name, time)| (name, Some(time)));
        let is_meant = |(full, shortest, _): &(&str, usize, Self)| {
            name.len() >= *shortest && full.starts_with(name)
        };
        match (SCONTROL_NAMES.into_iter().find(is_meant), time) {
            (Some((.., flag)), None) => Ok((flag, None)),
            (Some((.., Self::PurgeCompleted)), Some(time)) => {
                let time: TimeSpan = time.parse()?;
                TimeChange::from(time).check()?;
                Ok((Self::PurgeCompleted, Some(time)))
            }
            _ => Err(Error::invalid_input(format!(
                "{:?} is not a flag of a reservation; choose from {}",
                self.as_str(),
                SCONTROL_NAMES.map(|(name, ..)| name).join(", ")
            ))),
        }
    }
}
