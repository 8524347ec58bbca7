use std::collections::BTreeMap;

use super::{problems::Line, record::Record};
use crate::model::{
    AccountSettings, AssociationKey, AssociationSettings, Edits, Field, Name, NameSet, QosSettings,
    UserSettings,
};

/// What the accounting database should hold. Whatever it does not name is left as it is.
///
/// Build one in code, as below. With the feature `yaml`, one can also be parsed from YAML or JSON
/// text, or read with `from_file`; `docs/provisioning.md` describes that format.
///
/// ```
/// use slurmrest::model::{AssociationKey, AssociationSettings, QosSettings};
/// use slurmrest::provision::{Declaration, Record};
///
/// let limits = AssociationSettings::default;
/// let declaration = Declaration::default()
///     .qos("burst", &QosSettings::default().priority(10))
///     .association(&AssociationKey::account("optics"), &limits().parent("physics"))
///     .association(&AssociationKey::user("guest", "optics"), &limits().qos(["burst"]))
///     .coordinator("optics", "physicist")
///     .absent(&Record::User("alumnus".into()));
/// ```
#[derive(Debug, Clone, Default)]
#[doc(alias = "sacctmgr")]
pub struct Declaration {
    /// What errors call the file.
    pub(super) source: String,
    pub(super) cluster: Option<(Name, Line)>,
    pub(super) preserve_case_user: bool,
    /// Whether an absent user or account loses only its associations.
    pub(super) keeps_records: bool,
    pub(super) qos: Vec<Entry>,
    pub(super) accounts: Vec<Entry>,
    pub(super) partition_defaults: Vec<Entry>,
    pub(super) users: Vec<Entry>,
}

/// One item of a list in the file.
#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub name: Name,
    pub line: Line,
    pub is_absent: bool,
    pub edits: Edits,
    pub lines: BTreeMap<Field, Line>,
    /// A user's account.
    pub account: Option<Name>,
    /// A user's partitions, or an account's coordinators.
    pub members: Vec<Entry>,
    /// A user's wckeys.
    pub wckeys: Vec<Entry>,
    pub default_wckey: Option<Box<Entry>>,
    /// Whether a user's entry has the key `partitions`, even if it lists none.
    pub lists_partitions: bool,
    /// Whether a user's entry says outright that it is for all partitions.
    pub all_partitions: bool,
    /// Whether a QOS's entry says that its preemption mode has no part that the API hides.
    pub preempt_mode_is_complete: bool,
    /// Whether the entry is there only to hold absent coordinators or wckeys. It then does not ask
    /// for its account or user to exist.
    pub only_holds_removals: bool,
    /// An account's users, if it is to have no others.
    pub exact_users: Option<ExactUsers>,
    /// Whether this absent entry was made for a user whom an account's `exact_users` leaves out.
    pub is_leaver: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct ExactUsers {
    pub users: Vec<Entry>,
    pub line: Line,
    /// Whether the list is meant to be empty.
    pub says_none: bool,
}

impl Declaration {
    /// Makes planning fail on any other cluster.
    pub fn cluster(mut self, name: &str) -> Self {
        self.cluster = Some((name.into(), 0));
        self
    }

    /// Keeps the letter case of new users' names. Set it if slurmdbd has `PreserveCaseUser`.
    pub fn preserve_case_user(mut self, preserve: bool) -> Self {
        self.preserve_case_user = preserve;
        self
    }

    /// Makes an absent user or account lose only its associations, and keep its record.
    pub fn keep_records(mut self, keep: bool) -> Self {
        self.keeps_records = keep;
        self
    }

    /// Declares a QOS.
    pub fn qos(mut self, name: &str, settings: &QosSettings) -> Self {
        let entry = add_required(&mut self.qos, name);
        entry.edits.merge(&settings.edits);
        entry.preempt_mode_is_complete |= settings.preempt_mode_is_complete;
        self
    }

    /// Declares an account. Its parent and limits belong to its [association](Self::association).
    pub fn account(mut self, name: &str, settings: &AccountSettings) -> Self {
        let entry = add_required(&mut self.accounts, name);
        entry.edits.merge(&settings.edits);
        self
    }

    /// Declares a user's default account or admin level. A new user also needs an
    /// [association](Self::association).
    pub fn user(mut self, name: &str, settings: &UserSettings) -> Self {
        self.users.push(Entry {
            edits: settings.edits.clone(),
            ..Entry::named(name)
        });
        self
    }

    /// Declares an association, and with it the account or user whose association it is.
    pub fn association(mut self, key: &AssociationKey, settings: &AssociationSettings) -> Self {
        match user_entry(key) {
            Some(entry) => self.users.push(Entry {
                edits: settings.edits.clone(),
                ..entry
            }),
            None => {
                let entry = add_required(&mut self.accounts, &key.account);
                entry.edits.merge(&settings.edits);
            }
        }
        self
    }

    /// Declares that a user coordinates an account, and with it the account.
    pub fn coordinator(mut self, account: &str, user: &str) -> Self {
        let account = add_required(&mut self.accounts, account);
        add_required(&mut account.members, user);
        self
    }

    /// Declares that an account has these users and no others, and with it the account.
    ///
    /// A user who has no association with it gets one for all partitions, unless another is
    /// declared. Everyone else loses their associations with this account, but not those with its
    /// sub-accounts. A second call replaces the list. Planning fails if it is empty: say that with
    /// [`no_users`](Self::no_users).
    pub fn exact_users(
        mut self,
        account: &str,
        users: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let users = users.into_iter().map(|user| Entry::named(user.into()));
        add_required(&mut self.accounts, account).exact_users = Some(ExactUsers {
            users: users.collect(),
            ..ExactUsers::default()
        });
        self
    }

    /// Declares that an account has no users, and with it the account.
    pub fn no_users(mut self, account: &str) -> Self {
        add_required(&mut self.accounts, account).exact_users = Some(ExactUsers {
            says_none: true,
            ..ExactUsers::default()
        });
        self
    }

    /// Declares that a user may label jobs with a wckey. A user's first wckey becomes the default,
    /// unless another is [named](Self::default_wckey).
    pub fn wckey(mut self, user: &str, name: &str) -> Self {
        self.users.push(Entry {
            wckeys: vec![Entry::named(name)],
            ..Entry::named(user)
        });
        self
    }

    /// Declares the wckey of a user's jobs that name none, and with it the wckey.
    pub fn default_wckey(mut self, user: &str, name: &str) -> Self {
        self.users.push(Entry {
            default_wckey: Some(Box::new(Entry::named(name))),
            ..Entry::named(user)
        });
        self
    }

    /// Declares that a record must not exist.
    ///
    /// An account takes its users' associations and its sub-accounts with it. A user's association
    /// for all partitions takes those for single partitions of the same account. The plan has a step
    /// for each. Planning fails if the same record is also declared to exist.
    pub fn absent(mut self, record: &Record) -> Self {
        let holder = |name: &str| Entry {
            only_holds_removals: true,
            ..Entry::named(name)
        };
        match record {
            Record::Qos(name) => add_absent(&mut self.qos, name),
            Record::Account(name) => add_absent(&mut self.accounts, name),
            Record::User(name) => self.users.push(Entry::absent(name)),
            Record::Coordinator { account, user } => {
                let account = find_or_push(&mut self.accounts, holder(account));
                add_absent(&mut account.members, user);
            }
            Record::Wckey { user, name } => self.users.push(Entry {
                wckeys: vec![Entry::absent(name)],
                ..holder(user)
            }),
            Record::Association(key) => match user_entry(key) {
                Some(entry) => self.users.push(Entry {
                    is_absent: true,
                    ..entry
                }),
                None => add_absent(&mut self.accounts, &key.account),
            },
        }
        self
    }

    /// The accounts that list all their users.
    pub(super) fn lists_of_users(&self) -> impl Iterator<Item = (&Name, &ExactUsers)> {
        present(&self.accounts).filter_map(|entry| Some((&entry.name, entry.exact_users.as_ref()?)))
    }

    pub(super) fn leavers(&self) -> impl Iterator<Item = &Entry> {
        self.users.iter().filter(|user| user.is_leaver)
    }

    /// The entries of each user that are not marked absent, in the order of the file.
    pub(super) fn entries_by_user(&self) -> BTreeMap<&Name, Vec<&Entry>> {
        let mut by_user = BTreeMap::<_, Vec<_>>::new();
        for entry in present(&self.users) {
            by_user.entry(&entry.name).or_default().push(entry);
        }
        by_user
    }

    /// Each entry that names a user's default account, with that account.
    pub(super) fn default_accounts(&self) -> impl DoubleEndedIterator<Item = (&Entry, &Name)> {
        present(&self.users)
            .filter_map(|user| Some((user, user.edits.name(Field::DEFAULT_ACCOUNT)?)))
    }

    /// The coordinators that are not marked absent.
    pub(super) fn coordinators(&self) -> impl Iterator<Item = &Entry> {
        present(&self.accounts).flat_map(|account| present(&account.members))
    }

    pub(super) fn sections(&self) -> [&[Entry]; 4] {
        [
            &self.qos,
            &self.accounts,
            &self.partition_defaults,
            &self.users,
        ]
    }

    pub(super) fn names_partitions(&self) -> bool {
        !self.partition_defaults.is_empty()
            || self.users.iter().any(|user| !user.members.is_empty())
    }
}

impl Entry {
    pub fn named(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn at_line(line: Line, name: impl Into<Name>) -> Self {
        Self {
            line,
            ..Self::named(name)
        }
    }

    fn absent(name: &str) -> Self {
        Self {
            is_absent: true,
            ..Self::named(name)
        }
    }

    pub fn line_of(&self, field: Field) -> Line {
        self.lines.get(&field).copied().unwrap_or(self.line)
    }

    /// Whether it sets or clears any of these fields.
    pub fn edits_any(&self, fields: &[Field]) -> bool {
        self.edits
            .0
            .keys()
            .any(|setting| fields.contains(&setting.field))
    }

    pub fn names_wckeys(&self) -> bool {
        !self.wckeys.is_empty() || self.default_wckey.is_some()
    }

    /// Whether a user's entry stands for associations, rather than only for the user's record.
    pub fn is_about_association(&self) -> bool {
        self.account.is_some()
            || self.all_partitions
            || !self.members.is_empty()
            || self.edits_any(AssociationSettings::FIELDS)
    }

    /// Lays the settings of a more specific entry over this one's.
    pub fn overlay(&mut self, later: &Self) {
        self.line = later.line;
        self.edits.merge(&later.edits);
        self.lines.extend(&later.lines);
    }
}

pub(super) fn names<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> NameSet {
    entries
        .into_iter()
        .map(|entry| entry.name.clone())
        .collect()
}

pub(super) fn present(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &Entry> {
    entries.iter().filter(|entry| !entry.is_absent)
}

/// The entries that ask for their record to exist.
pub(super) fn required(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    present(entries).filter(|entry| !entry.only_holds_removals)
}

pub(super) fn absent(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|entry| entry.is_absent)
}

/// The entry for a user's association. `None` for an account's.
fn user_entry(key: &AssociationKey) -> Option<Entry> {
    Some(Entry {
        account: Some(key.account.clone()),
        members: Vec::from_iter(key.partition.clone().map(Entry::named)),
        all_partitions: key.partition.is_none(),
        ..Entry::named(key.user.clone()?)
    })
}

/// The entry that asks for this record to exist. It is added if there is none.
fn add_required<'a>(entries: &'a mut Vec<Entry>, name: &str) -> &'a mut Entry {
    let entry = find_or_push(entries, Entry::named(name));
    entry.only_holds_removals = false;
    entry
}

fn add_absent(entries: &mut Vec<Entry>, name: &str) {
    find_or_push(entries, Entry::absent(name));
}

/// An absent entry is kept apart from a present one of the same name, for the planner to refuse.
fn find_or_push(entries: &mut Vec<Entry>, entry: Entry) -> &mut Entry {
    let is_same = |other: &Entry| other.name == entry.name && other.is_absent == entry.is_absent;
    let index = entries.iter().rposition(is_same).unwrap_or_else(|| {
        entries.push(entry);
        entries.len() - 1
    });
    &mut entries[index]
}
