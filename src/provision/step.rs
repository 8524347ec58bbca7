//! One change of a plan, as text and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{
    dialect::writes::Write,
    model::{AssociationKey, Difference, Name, Tres, Value},
    printable,
};

/// One change to one record. Its text is a heading, and a line for each setting and note.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub(super) write: Write,
    pub(super) differences: Vec<Difference>,
    pub(super) notes: Vec<String>,
    pub(super) is_implied: bool,
}

/// What a [`Step`] does to its record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Adds it.
    Create,
    /// Changes some of its settings.
    Change,
    /// Removes it.
    Remove,
}

/// The record that a step is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Subject<'a> {
    kind: &'static str,
    qos: Option<&'a Name>,
    account: Option<&'a Name>,
    user: Option<&'a Name>,
    partition: Option<&'a Name>,
}

impl Step {
    /// Whether it creates, changes or removes.
    pub fn action(&self) -> Action {
        use Write::*;
        match self.write {
            CreateQos(_) | CreateAccount(_) | CreateUser(_) => Action::Create,
            CreateAssociation { .. } | AddCoordinator { .. } => Action::Create,
            ChangeQos(_) | ChangeAccount(_) | ChangeUser(_) => Action::Change,
            ChangeAssociation(_) | MakeDefault(_) => Action::Change,
            RemoveQos(_) | RemoveAccount(_) | RemoveUser(_) => Action::Remove,
            RemoveAssociation { .. } | RemoveCoordinator { .. } => Action::Remove,
        }
    }

    /// What it does to which record, such as `create association user=guest account=optics`.
    pub fn title(&self) -> String {
        let verb = match self.action() {
            Action::Create => "create",
            Action::Change => "change",
            Action::Remove => "remove",
        };
        printable(&format!("{verb} {}", self.subject())).into_owned()
    }

    /// Whether it follows from a removal, rather than being asked for itself.
    pub fn is_implied(&self) -> bool {
        self.is_implied
    }

    pub(super) fn new(write: Write, differences: Vec<Difference>) -> Self {
        Self {
            write,
            differences,
            notes: Vec::new(),
            is_implied: false,
        }
    }

    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        use Write::*;
        let mut it = Subject::default();
        match &self.write {
            CreateQos(name) | ChangeQos(name) | RemoveQos(name) => {
                (it.kind, it.qos) = ("qos", Some(name));
            }
            CreateAccount(name) | ChangeAccount(name) | RemoveAccount(name) => {
                (it.kind, it.account) = ("account", Some(name));
            }
            CreateUser(name) | ChangeUser(name) | RemoveUser(name) => {
                (it.kind, it.user) = ("user", Some(name));
            }
            MakeDefault(key) => (it.kind, it.user) = ("user", key.user.as_ref()),
            AddCoordinator { account, user } | RemoveCoordinator { account, user } => {
                (it.kind, it.account, it.user) = ("coordinator", Some(account), Some(user));
            }
            CreateAssociation { key, .. } | ChangeAssociation(key) => it = key.into(),
            RemoveAssociation { key, .. } => it = key.into(),
        }
        it
    }
}

impl<'a> Subject<'a> {
    pub fn names(self) -> impl Iterator<Item = &'a Name> {
        [self.qos, self.account, self.user, self.partition]
            .into_iter()
            .flatten()
    }
}

impl<'a> From<&'a AssociationKey> for Subject<'a> {
    fn from(key: &'a AssociationKey) -> Self {
        Self {
            kind: "association",
            qos: None,
            account: Some(&key.account),
            user: key.user.as_ref(),
            partition: key.partition.as_ref(),
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        let parts = [
            ("qos", self.qos),
            ("user", self.user),
            ("account", self.account),
            ("partition", self.partition),
        ];
        parts.into_iter().try_for_each(|part| match part {
            (kind, Some(name)) if kind == self.kind => write!(f, " {name}"),
            (kind, Some(name)) => write!(f, " {kind}={name}"),
            (_, None) => Ok(()),
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action() {
            Action::Create => '+',
            Action::Change => '~',
            Action::Remove => '-',
        };
        write!(f, "{sign} {}", self.title())?;
        for Setting { key, from, to } in self.differences.iter().map(Setting::from) {
            let shown = |value: Option<String>| value.unwrap_or_else(|| "(not set)".to_owned());
            let line = match self.action() {
                Action::Create => format!("{key}: {}", shown(to)),
                _ => format!("{key}: {} -> {}", shown(from), shown(to)),
            };
            write!(f, "\n    {}", printable(&line))?;
        }
        (self.notes.iter()).try_for_each(|note| write!(f, "\n    # {}", printable(note)))
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            action: Action,
            #[serde(flatten)]
            subject: Subject<'a>,
            settings: Vec<Setting>,
            implied: bool,
            notes: &'a [String],
        }
        let shown = Shown {
            action: self.action(),
            subject: self.subject(),
            settings: self.differences.iter().map(Setting::from).collect(),
            implied: self.is_implied,
            notes: &self.notes,
        };
        shown.serialize(serializer)
    }
}

/// A difference, with its values as a provisioning file would have them.
#[derive(Serialize)]
struct Setting {
    key: &'static str,
    from: Option<String>,
    to: Option<String>,
}

impl From<&Difference> for Setting {
    fn from(Difference { slot, from, to }: &Difference) -> Self {
        let text = |value: &Option<Value>| {
            Some(
                match (
                    &slot.resource,
                    value.clone().or(slot.field.default_value())?,
                ) {
                    (Some(name), Value::Count(count)) => {
                        Tres::from_iter([(&**name, count)]).to_string()
                    }
                    (_, value) => value.to_string(),
                },
            )
        };
        Self {
            key: slot.field.key,
            from: text(from),
            to: text(to),
        }
    }
}
