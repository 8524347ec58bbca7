use super::ReservationFlag;
use crate::{
    Error, Result,
    model::{Hostlist, TimeChange, TimeSpan, Timestamp},
};

/// Slurm takes this number and the next for "not given" and "unlimited", as a count or as a time.
const FIRST_RESERVED: u32 = u32::MAX - 1;

/// What a new reservation has, or what to change in one. All else is left as it is.
///
/// A list of users, groups or accounts replaces the old list. As in scontrol, names with a leading
/// `+` or `-` are added to the old list or taken out of it, and in a new reservation `-` bars them.
/// Either every name of a list has a sign, or none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct ReservationSettings {
    pub(crate) start_time: Option<Timestamp>,
    pub(crate) end_time: Option<Timestamp>,
    pub(crate) duration: Option<TimeChange>,
    pub(crate) nodes: Option<Hostlist>,
    pub(crate) node_count: Option<u32>,
    pub(crate) partition: Option<String>,
    pub(crate) features: Option<String>,
    pub(crate) licenses: Option<Vec<String>>,
    pub(crate) users: Option<Vec<String>>,
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) accounts: Option<Vec<String>>,
    added_flags: Vec<ReservationFlag>,
    removed_flags: Vec<ReservationFlag>,
}

/// The flags of some settings, each under its proper name.
#[derive(Debug, Clone, Default)]
pub(crate) struct FlagChanges {
    pub added: Vec<ReservationFlag>,
    pub removed: Vec<ReservationFlag>,
    /// How long a reservation with `PURGE_COMP` may stay unused.
    pub purge_time: Option<TimeSpan>,
}

impl ReservationSettings {
    /// When it starts. If it was given a duration, moving its start moves its end too.
    pub fn start_time(mut self, time: Timestamp) -> Self {
        self.start_time = Some(time);
        self
    }

    /// When it ends. Give this or a [`duration`](Self::duration).
    pub fn end_time(mut self, time: Timestamp) -> Self {
        self.end_time = Some(time);
        self
    }

    /// How long it lasts, or an amount to add or subtract. It is rounded up to minutes. To Slurm,
    /// unlimited is a year.
    pub fn duration(mut self, duration: impl Into<TimeChange>) -> Self {
        self.duration = Some(duration.into());
        self
    }

    /// Its nodes. `ALL` is every node, or every node of the [`partition`](Self::partition) that is
    /// given with it. In a change, `+cn001` adds a node and `-cn001` takes one out.
    pub fn nodes(mut self, nodes: Hostlist) -> Self {
        self.nodes = Some(nodes);
        self
    }

    /// How many nodes Slurm is to choose.
    pub fn node_count(mut self, count: u32) -> Self {
        self.node_count = Some(count);
        self
    }

    /// The partition to take nodes from. Given nothing else to hold, a new one takes all of them.
    pub fn partition(mut self, name: impl Into<String>) -> Self {
        self.partition = Some(name.into());
        self
    }

    /// The features that the nodes of a new one must have.
    pub fn features(mut self, features: impl Into<String>) -> Self {
        self.features = Some(features.into());
        self
    }

    /// The licences that it holds, such as `matlab:2`.
    pub fn licenses(mut self, licenses: impl IntoIterator<Item: Into<String>>) -> Self {
        self.licenses = Some(licenses.into_iter().map(Into::into).collect());
        self
    }

    /// The users who may use it.
    pub fn users(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.users = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The Unix groups that may use it. It cannot have both groups and users.
    pub fn groups(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.groups = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The accounts that may use it.
    pub fn accounts(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.accounts = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Adds a flag to those that it has. One that is made from a text may have any spelling that
    /// scontrol takes, such as `"license_only".into()` or `"purge_comp=15".into()`.
    pub fn flag(mut self, flag: ReservationFlag) -> Self {
        self.added_flags.push(flag);
        self
    }

    /// Takes a flag away.
    pub fn without_flag(mut self, flag: ReservationFlag) -> Self {
        self.removed_flags.push(flag);
        self
    }

    /// The settings that are lists, by their key in a request.
    pub(crate) fn lists(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let all = [
            ("licenses", &self.licenses),
            ("users", &self.users),
            ("groups", &self.groups),
            ("accounts", &self.accounts),
        ];
        (all.into_iter()).filter_map(|(key, names)| Some((key, names.as_deref()?)))
    }

    pub(crate) fn flags(&self) -> Result<FlagChanges> {
        let mut flags = FlagChanges::default();
        for flag in &self.added_flags {
            let (flag, time) = flag.as_scontrol_reads_it()?;
            flags.added.push(flag);
            flags.purge_time = time.or(flags.purge_time);
        }
        for flag in &self.removed_flags {
            let (flag, _) = flag.as_scontrol_reads_it()?;
            if flags.added.contains(&flag) {
                return Err(Error::invalid_input(format!(
                    "the flag {flag} is both added and taken away; leave out one of the two"
                )));
            }
            flags.removed.push(flag);
        }
        Ok(flags)
    }

    /// Whether it is given every node of a partition, in so many words.
    pub(crate) fn takes_whole_partition(&self) -> bool {
        let is_all = |nodes: &Hostlist| nodes.to_string().eq_ignore_ascii_case("ALL");
        self.partition.is_some() && self.nodes.as_ref().is_some_and(is_all)
    }

    pub(crate) fn holds_nothing(&self) -> bool {
        self.nodes.is_none() && self.node_count.is_none() && self.licenses.is_none()
    }

    /// Refuses the values that Slurm would ignore, or take for something else.
    pub(crate) fn check(&self) -> Result<()> {
        self.lists()
            .try_for_each(|(key, names)| check_list(key, names))?;
        self.duration.map_or(Ok(()), TimeChange::check)?;
        self.flags()?;
        let is_blank = |text: &String| text.trim().is_empty();
        let is_out_of_range = |time: &Timestamp| !(1..FIRST_RESERVED.into()).contains(&time.unix());
        refuse_any([
            (*self == Self::default(), "no setting is given"),
            (
                self.duration.is_some() && self.end_time.is_some(),
                "give a duration or an end time, not both",
            ),
            (
                self.start_time
                    .iter()
                    .chain(&self.end_time)
                    .any(is_out_of_range),
                "its times must be between 1970 and 2106",
            ),
            (
                self.nodes.as_ref().is_some_and(|nodes| nodes.count() == 0)
                    || self.node_count == Some(0),
                "it is given no nodes; name some, or leave the setting out",
            ),
            (
                self.node_count >= Some(FIRST_RESERVED),
                "that is more nodes than Slurm can count",
            ),
            (
                self.partition.iter().chain(&self.features).any(is_blank),
                "its partition or features are empty; leave them out",
            ),
        ])
    }

    /// Also refuses settings that are not enough for a new reservation.
    pub(crate) fn check_complete(&self) -> Result<()> {
        self.check()?;
        refuse_any([
            (self.start_time.is_none(), "give it a start time"),
            (
                self.duration.is_none() && self.end_time.is_none(),
                "give it a duration or an end time",
            ),
            (
                self.holds_nothing() && self.partition.is_none(),
                "give it nodes, a number of nodes, a partition or licences",
            ),
            (
                self.users.is_none() && self.groups.is_none() && self.accounts.is_none(),
                "give it the users, groups or accounts that may use it",
            ),
            (
                !self.removed_flags.is_empty(),
                "a new reservation has no flags to take away",
            ),
            (
                self.duration.is_some_and(TimeChange::is_relative),
                "a new reservation has no duration to add to or subtract from; write it without a \
                 sign, or write UNLIMITED",
            ),
            (
                (self.lists()).any(|(_, names)| each_name(names).any(|name| name.starts_with('+'))),
                "a new reservation has no list to add a name to; write the names without +",
            ),
        ])
    }
}

/// Slurm joins a list with commas, so one item may hold several names.
fn each_name(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().flat_map(|item| item.split(','))
}

/// Beside a name with a sign, Slurm refuses or ignores one that has none.
fn check_list(key: &str, names: &[String]) -> Result<()> {
    let has_sign = |name: &str| name.starts_with(['+', '-']);
    let is_blank = |name: &str| name.trim_start_matches(['+', '-']).trim().is_empty();
    if names.is_empty() || each_name(names).any(is_blank) {
        return Err(Error::invalid_input(format!(
            "the list of {key} is empty, or has an empty name; leave it out to keep it, or write \
             -name to take one out"
        )));
    }
    if each_name(names).any(has_sign) && !each_name(names).all(has_sign) {
        return Err(Error::invalid_input(format!(
            "only some of the {key} have a sign; write + or - before every name to change the \
             list, or before none to replace it"
        )));
    }
    Ok(())
}

fn refuse_any<const N: usize>(faults: [(bool, &str); N]) -> Result<()> {
    let found = faults.into_iter().find(|&(is_present, _)| is_present);
    found.map_or(Ok(()), |(_, message)| Err(Error::invalid_input(message)))
}
