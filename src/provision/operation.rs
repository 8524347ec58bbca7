//! One change of a plan, with all that is needed to send it.

use super::{
    record::Record,
    step::{self, Action, SettingChange, Step},
};
use crate::{
    dialect::writes::Write,
    model::{Difference, Tres, Value},
};

#[derive(Debug, Clone)]
pub(super) struct Operation {
    pub write: Write,
    pub differences: Vec<Difference>,
    pub notes: Vec<String>,
    pub is_implied: bool,
}

impl Operation {
    pub fn new(write: Write, differences: Vec<Difference>) -> Self {
        Self {
            write,
            differences,
            notes: Vec::new(),
            is_implied: false,
        }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub fn action(&self) -> Action {
        use Write::*;
        match self.write {
            CreateQos(_) | CreateAccount(_) | CreateUser(_) => Action::Create,
            CreateAssociation { .. } | AddCoordinator { .. } | CreateWckey { .. } => Action::Create,
            ChangeQos(_) | ChangeAccount(_) | ChangeUser(_) => Action::Change,
            ChangeAssociation(_) | MakeDefault(_) | MakeDefaultWckey { .. } => Action::Change,
            RemoveQos(_) | RemoveAccount(_) | RemoveUser(_) => Action::Remove,
            RemoveAssociation { .. } | RemoveCoordinator { .. } | RemoveWckey { .. } => {
                Action::Remove
            }
        }
    }

    pub fn record(&self) -> Record {
        use Write::*;
        match &self.write {
            CreateQos(name) | ChangeQos(name) | RemoveQos(name) => Record::Qos(name.to_string()),
            CreateAccount(name) | ChangeAccount(name) | RemoveAccount(name) => {
                Record::Account(name.to_string())
            }
            CreateUser(name) | ChangeUser(name) | RemoveUser(name) => {
                Record::User(name.to_string())
            }
            MakeDefault(key) => Record::User(key.user_name().unwrap_or_default().to_owned()),
            AddCoordinator { account, user } | RemoveCoordinator { account, user } => {
                Record::Coordinator {
                    account: account.to_string(),
                    user: user.to_string(),
                }
            }
            CreateAssociation { key, .. }
            | ChangeAssociation(key)
            | RemoveAssociation { key, .. } => Record::Association(key.clone()),
            CreateWckey { user, name, .. } | RemoveWckey { user, name } => Record::Wckey {
                user: user.to_string(),
                name: name.to_string(),
            },
            MakeDefaultWckey { user, .. } => Record::User(user.to_string()),
        }
    }

    pub fn title(&self) -> String {
        step::title(self.action(), &self.record())
    }

    pub fn to_step(&self) -> Step {
        Step {
            action: self.action(),
            record: self.record(),
            settings: self.differences.iter().map(setting_change).collect(),
            is_implied: self.is_implied,
            notes: self.notes.clone(),
            blocking_jobs: Vec::new(),
        }
    }
}

fn setting_change(Difference { setting, from, to }: &Difference) -> SettingChange {
    let text = |value: &Option<Value>| {
        let value = value.clone().or(setting.field.default_value())?;
        Some(match (&setting.resource, value) {
            (Some(name), Value::Count(count)) => Tres::from_iter([(&**name, count)]).to_string(),
            (_, value) => value.to_string(),
        })
    };
    SettingChange {
        key: setting.field.key.to_owned(),
        from: text(from),
        to: text(to),
    }
}
