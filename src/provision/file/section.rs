use crate::model::{AccountSettings, AssociationSettings, Field, QosSettings, UserSettings};

/// The kinds of entry, each with its own keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Qos,
    Account,
    Coordinator,
    User,
    Partition,
    PartitionDefault,
    Wckey,
}

impl Section {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Qos => "QOS",
            Self::Account => "account",
            Self::Coordinator => "coordinator",
            Self::User => "user",
            Self::Partition | Self::PartitionDefault => "partition",
            Self::Wckey => "wckey",
        }
    }

    /// The keys that are not settings.
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Account => &["name", "state", "coordinators", "exact_users", "no_users"],
            Self::User => &[
                "name",
                "state",
                "account",
                "partitions",
                "all_partitions",
                "wckeys",
                "default_wckey",
            ],
            Self::Qos => &["name", "state", "preempt_mode_is_complete"],
            Self::PartitionDefault => &[],
            _ => &["name", "state"],
        }
    }

    pub fn fields(self) -> Vec<Field> {
        let association = AssociationSettings::FIELDS;
        let mut fields = match self {
            Self::Qos => QosSettings::FIELDS.to_vec(),
            Self::Account => [AccountSettings::FIELDS, association].concat(),
            Self::User => [UserSettings::FIELDS, association].concat(),
            Self::Partition | Self::PartitionDefault => association.to_vec(),
            Self::Coordinator | Self::Wckey => Vec::new(),
        };
        fields.retain(|&field| field != Field::PARENT || self == Self::Account);
        fields
    }
}
