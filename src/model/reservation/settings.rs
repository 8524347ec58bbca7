use super::ReservationFlag;
use crate::{
    Error, Result,
    model::{Hostlist, Limit, TimeSpan, Timestamp},
};

/// What a new reservation has, or what to change in one. All else is left as it is.
///
/// A list of users, groups or accounts replaces the old list. As in scontrol, a name with a leading
/// `+` or `-` is added to the old list or taken out of it, and in a new list `-` bars that name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct ReservationSettings {
    pub(crate) start_time: Option<Timestamp>,
    pub(crate) end_time: Option<Timestamp>,
    pub(crate) duration: Option<Limit<TimeSpan>>,
    pub(crate) nodes: Option<Hostlist>,
    pub(crate) node_count: Option<u32>,
    pub(crate) partition: Option<String>,
    pub(crate) features: Option<String>,
    pub(crate) licenses: Option<Vec<String>>,
    pub(crate) users: Option<Vec<String>>,
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) accounts: Option<Vec<String>>,
    pub(crate) added_flags: Vec<ReservationFlag>,
    pub(crate) removed_flags: Vec<ReservationFlag>,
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

    /// How long it lasts, rounded up to minutes. To Slurm, unlimited is a year.
    pub fn duration(mut self, duration: impl Into<Limit<TimeSpan>>) -> Self {
        self.duration = Some(duration.into());
        self
    }

    /// Its nodes. `ALL` is every node, or every node of the [`partition`](Self::partition).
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

    /// Adds a flag to those that it has.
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

    /// Refuses the values that Slurm would ignore, or take for something else.
    pub(crate) fn check(&self) -> Result<()> {
        let is_blank = |text: &String| text.trim().is_empty();
        let empty_list = (self.lists()).find(|(_, it)| it.is_empty() || it.iter().any(is_blank));
        if let Some((key, _)) = empty_list {
            return Err(Error::invalid_input(format!(
                "the list of {key} is empty, or has an empty name; leave it out to keep it, or \
                 write -name to take one out"
            )));
        }
        let is_out_of_range = |span: TimeSpan| !(1..=i32::MAX as u64).contains(&span.as_secs());
        refuse_any([
            (*self == Self::default(), "no setting is given"),
            (
                self.duration.is_some() && self.end_time.is_some(),
                "give a duration or an end time, not both",
            ),
            (
                (self.duration.and_then(Limit::value)).is_some_and(is_out_of_range),
                "a duration is from one minute to 68 years, or UNLIMITED",
            ),
            (
                self.nodes.as_ref().is_some_and(|it| it.count() == 0) || self.node_count == Some(0),
                "it is given no nodes; name some, or leave the setting out",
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
        ])
    }

    /// Spells out that a partition alone means all its nodes. Slurm 25.05 crashes on it otherwise.
    pub(crate) fn for_creation(&self) -> Self {
        let all = "ALL".parse().ok().filter(|_| self.holds_nothing());
        Self {
            nodes: self.nodes.clone().or(all),
            ..self.clone()
        }
    }

    fn holds_nothing(&self) -> bool {
        self.nodes.is_none() && self.node_count.is_none() && self.licenses.is_none()
    }
}

fn refuse_any<const N: usize>(faults: [(bool, &str); N]) -> Result<()> {
    let found = faults.into_iter().find(|&(is_present, _)| is_present);
    found.map_or(Ok(()), |(_, message)| Err(Error::invalid_input(message)))
}
