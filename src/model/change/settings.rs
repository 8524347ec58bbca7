//! The settings of each kind of record: the one table behind the setters, the keys of a
//! provisioning file and the comparison with the model.

use super::{Change, Edits, Field, Kind, Name, Setting, TresChange, Value, Values};
use crate::model::{
    Account, AdminLevel, Association, Fairshare, Limit, PreemptMode, Qos, QosFlag, TimeSpan, Tres,
    User,
};

/// Declares a builder with a setter for each `key: Kind`, which the model has at `.key` or, with
/// `in limits`, at `.limits.key`.
macro_rules! settings {
    (
        $(#[$meta:meta])*
        pub struct $name:ident for $model:ident { $($key:ident: $kind:ident $(in $part:ident)?,)* }
        $(and $switch:ident)?
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct $name {
            pub(crate) edits: Edits,
            $(pub(crate) $switch: bool,)?
        }

        impl $name {
            $(
                #[doc = concat!(
                    "Sets or clears [`", stringify!($key), "`](crate::model::",
                    stringify!($model), $(settings!(@type_of $part),)? "::", stringify!($key), ")."
                )]
                pub fn $key(mut self, change: impl Into<Change<settings!(@rust $kind)>>) -> Self {
                    let field = Field::new(stringify!($key), Kind::$kind);
                    self.edits.0.retain(|setting, _| setting.field != field);
                    match change.into() {
                        Change::Leave => {}
                        Change::Set(value) => value.put_in(field, &mut self.edits),
                        Change::Clear => self.edits.put(field, None),
                    }
                    self
                }
            )*

            pub(crate) const FIELDS: &[Field] = &[$(Field::new(stringify!($key), Kind::$kind)),*];

            pub(crate) fn values_of(record: &$model) -> Values {
                let mut edits = Edits::default();
                $(record$(.$part)?.$key.put_in(Field::new(stringify!($key), Kind::$kind), &mut edits);)*
                let mut values = Values::default();
                edits.0.into_iter().for_each(|(setting, value)| values.put(setting, value));
                values
            }
        }
    };
    (@type_of limits) => { "Limits" };
    (@rust Count) => { u32 };
    (@rust CountOrZero) => { u32 };
    (@rust Minutes) => { TimeSpan };
    (@rust Seconds) => { TimeSpan };
    (@rust GraceTime) => { TimeSpan };
    (@rust Factor) => { f64 };
    (@rust FactorOrOne) => { f64 };
    (@rust Shares) => { Fairshare };
    (@rust Level) => { AdminLevel };
    (@rust Text) => { String };
    (@rust Account) => { String };
    (@rust Qos) => { String };
    (@rust QosList) => { Vec<String> };
    (@rust Flags) => { Vec<QosFlag> };
    (@rust Modes) => { Vec<PreemptMode> };
    (@rust Tres) => { TresChange };
}

settings! {
    /// What to set or clear in a [`Qos`]. Everything else is left as it is.
    ///
    /// ```
    /// use slurmrest::model::{Change, QosSettings, TresChange};
    ///
    /// let settings = QosSettings::default()
    ///     .priority(10)
    ///     .preempt(["scavenger"])
    ///     .max_tres(TresChange::default().set("cpu", 8))
    ///     .max_wall(Change::Clear);
    /// ```
    pub struct QosSettings for Qos {
        description: Text,
        priority: CountOrZero,
        flags: Flags,
        preempt: QosList,
        preempt_mode: Modes,
        preempt_exempt_time: Seconds,
        grace_time: GraceTime,
        usage_factor: FactorOrOne,
        usage_threshold: Factor,
        limit_factor: Factor,
        grp_jobs: Count in limits,
        grp_jobs_accrue: Count in limits,
        grp_submit_jobs: Count in limits,
        grp_tres: Tres in limits,
        grp_tres_mins: Tres in limits,
        grp_tres_run_mins: Tres in limits,
        grp_wall: Minutes in limits,
        max_jobs_per_account: Count in limits,
        max_jobs_per_user: Count in limits,
        max_jobs_accrue_per_account: Count in limits,
        max_jobs_accrue_per_user: Count in limits,
        max_submit_jobs_per_account: Count in limits,
        max_submit_jobs_per_user: Count in limits,
        max_tres: Tres in limits,
        max_tres_per_account: Tres in limits,
        max_tres_per_node: Tres in limits,
        max_tres_per_user: Tres in limits,
        max_tres_mins: Tres in limits,
        max_tres_run_mins_per_account: Tres in limits,
        max_tres_run_mins_per_user: Tres in limits,
        max_wall: Minutes in limits,
        min_tres: Tres in limits,
        min_priority_threshold: Count in limits,
    }
    and preempt_mode_is_complete
}

impl QosSettings {
    /// Confirms that the QOS's preemption mode includes neither `WITHIN` nor `PRIORITY`, or that
    /// losing them is intended.
    ///
    /// slurmrestd does not show those two, and drops them on any change. So a QOS whose mode is not
    /// the cluster's is changed only with this confirmation. To see the whole mode, run
    /// `sacctmgr show qos format=name,preemptmode%30`.
    pub fn preempt_mode_is_complete(mut self, is_complete: bool) -> Self {
        self.preempt_mode_is_complete = is_complete;
        self
    }
}

settings! {
    /// What to set or clear in an [`Association`]. Everything else is left as it is, and what is
    /// inherited stays inherited.
    pub struct AssociationSettings for Association {
        parent: Account,
        qos: QosList,
        default_qos: Qos,
        fairshare: Shares,
        priority: Count,
        comment: Text,
        grp_jobs: Count in limits,
        grp_jobs_accrue: Count in limits,
        grp_submit_jobs: Count in limits,
        grp_tres: Tres in limits,
        grp_tres_mins: Tres in limits,
        grp_tres_run_mins: Tres in limits,
        grp_wall: Minutes in limits,
        max_jobs: Count in limits,
        max_jobs_accrue: Count in limits,
        max_submit_jobs: Count in limits,
        max_tres: Tres in limits,
        max_tres_per_node: Tres in limits,
        max_tres_mins: Tres in limits,
        max_tres_run_mins: Tres in limits,
        max_wall: Minutes in limits,
        min_priority_threshold: Count in limits,
    }
}

settings! {
    /// What to set in an [`Account`]. Its parent and limits are [`AssociationSettings`].
    pub struct AccountSettings for Account {
        description: Text,
        organization: Text,
    }
}

settings! {
    /// What to set in a [`User`]. The user's limits are [`AssociationSettings`].
    pub struct UserSettings for User {
        default_account: Account,
        admin_level: Level,
    }
}

/// A type in which the model or a caller holds a setting.
trait SettingValue {
    fn put_in(&self, field: Field, edits: &mut Edits);
}

macro_rules! setting_values {
    ($($type:ty: |$argument:ident| $value:expr,)*) => {$(
        impl SettingValue for $type {
            fn put_in(&self, field: Field, edits: &mut Edits) {
                let $argument = self;
                edits.put(field, Some($value));
            }
        }
    )*};
}

setting_values! {
    u32: |count| Value::Count((*count).into()),
    f64: |factor| Value::Factor(*factor),
    TimeSpan: |span| Value::Time(*span),
    Fairshare: |shares| Value::Shares(*shares),
    AdminLevel: |level| Value::Name(level.as_str().into()),
    Vec<String>: |names| Value::Names(names.iter().map(Name::from).collect()),
    Vec<PreemptMode>: |modes| Value::Names(modes.iter().map(|mode| mode.as_str().into()).collect()),
    Vec<QosFlag>: |flags| {
        let chosen = flags.iter().filter(|&flag| *flag != QosFlag::PartitionQos);
        Value::Names(chosen.map(|flag| flag.as_str().into()).collect())
    },
}

impl SettingValue for String {
    fn put_in(&self, field: Field, edits: &mut Edits) {
        let value = match field.kind {
            Kind::Text => Value::Text(self.clone()),
            _ => Value::Name(self.into()),
        };
        edits.put(field, Some(value));
    }
}

impl SettingValue for Tres {
    fn put_in(&self, field: Field, edits: &mut Edits) {
        for (name, count) in self.iter() {
            let resource = Some(name.into());
            edits.put(Setting { field, resource }, Some(Value::Count(count)));
        }
    }
}

impl SettingValue for TresChange {
    fn put_in(&self, field: Field, edits: &mut Edits) {
        edits.put_tres(field, self.clone());
    }
}

impl<T: SettingValue> SettingValue for Option<T> {
    fn put_in(&self, field: Field, edits: &mut Edits) {
        if let Some(value) = self {
            value.put_in(field, edits);
        }
    }
}

impl<T: SettingValue + Copy> SettingValue for Limit<T> {
    fn put_in(&self, field: Field, edits: &mut Edits) {
        self.value().put_in(field, edits);
    }
}
