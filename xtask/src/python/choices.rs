//! The decisions that cannot be read from the crate's source.

use super::api::{Api, Field, Item, Method, Receiver, Type};

/// What an item becomes in Python.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// A class that holds the Rust value, and converts a field when it is read.
    Object,
    /// Two such classes, of which one blocks and one is for asyncio.
    Connected,
    /// A dataclass, which is filled at once. An enum's variant is in its field `kind`.
    Dataclass,
    /// An enum of strings.
    Words,
    /// Keyword arguments, which a `TypedDict` describes.
    Keywords,
    /// No class: it is in [`CONVERTED`] or [`LEFT_OUT`].
    Absent,
}

/// The types that `python/src/convert/` converts, with their annotations as a result and as an
/// argument. `{}` stands for a type's parameter.
#[rustfmt::skip]
pub const CONVERTED: &[(&str, &str, &str)] = &[
    ("bool", "bool", "bool"),
    ("u8 u16 u32 u64 usize i32 i64", "int", "int"),
    ("f64", "float", "float"),
    ("char str String OsString SecretString model::ApiVersion", "str", "str"),
    ("PathBuf", "str", "str | os.PathLike[str]"),
    ("Value", "typing.Any", "typing.Any"),
    ("T", "_T", "_T"),
    ("Duration", "datetime.timedelta", "datetime.timedelta | float"),
    ("Instant model::Timestamp", "datetime.datetime", "datetime.datetime"),
    ("When", "", "datetime.datetime | datetime.timedelta"),
    ("Error", "slurmrest.Error", "slurmrest.Error"),
    ("Option", "{} | None", "{} | None"),
    ("Vec", "list[{}]", "{} | abc.Iterable[{}]"),
    ("& Arc", "{}", "{}"),
    ("Result", "{} | slurmrest.Error", ""),
    ("Callback", "", "abc.Callable[[{}], object]"),
    ("Function", "", "abc.Callable[..., object]"),
    ("PythonResult", "typing.Any", ""),
    ("model::AssociationKey", "slurmrest.AssociationKey", "slurmrest.AssociationKey"),
    ("model::Change", "", "{} | slurmrest.Clear"),
    ("model::Fairshare", "int | typing.Literal[\"parent\"]", "int | typing.Literal[\"parent\"]"),
    ("model::JobId", "str", "int | str"),
    ("model::Limit", "{} | slurmrest.Unlimited", "{} | slurmrest.Unlimited"),
    ("model::Memory", "slurmrest.Memory", "slurmrest.Memory | str"),
    ("model::Signal", "", "int | str"),
    ("model::TimeChange", "", "datetime.timedelta | str"),
    ("model::TimeSpan", "datetime.timedelta", "datetime.timedelta | str"),
    ("model::Tres model::Gres", "dict[str, int]", ""),
    ("model::TresChange", "", "abc.Mapping[str, int | slurmrest.Clear] | str"),
];

/// Items and methods that Python lacks. A method of the same name in `python/src/methods.rs`
/// replaces the crate's without being listed here.
const LEFT_OUT: &[&str] = &[
    // They take a type that only Rust has.
    "ClientBuilder::configure_http",
    "clusters::Clusters::from_file_with",
    "mock::Server::mount",
    "model::JobSpec::from_reader",
    // `python/src/methods.rs` has them as arguments of a method.
    "access::Combination",
    "accounting::History",
    "accounting::UsageRequest",
    "model::Steps",
    // The classes in `python/slurmrest/_bases.py` have them.
    "Client::from_env",
    "auth::TokenSource::custom",
    "auth::TokenSource::signing_key_with_ids",
    "clusters::Clusters::ask",
    "mock::Server::client",
    "model::Outcomes::into_result",
    "store::Snapshot::iter",
    // A filter is keyword arguments, among which `state` takes a flag too.
    "model::JobFilter::state_flag",
    "model::JobFilter::state_named",
    "model::JobFilter::is_empty",
    "model::JobFilter::matches",
    // Python's results never change. `Watcher.events` has the events.
    "accounting::EfficiencyReport::merge",
    "watch::Watch::next_event",
    // Python sees its code in the `PendingReason`.
    "model::LimitReason",
];

/// What `python/src/convert/classes.rs` or `_bases.py` accepts in place of an instance of these types.
#[rustfmt::skip]
pub const ALSO_ACCEPTED: &[(&str, &str)] = &[
    ("auth::TokenSource", "str | abc.Callable[[], str | abc.Awaitable[str]]"),
    ("clusters::Member", "slurmrest.Client | slurmrest.AsyncClient"),
    ("model::Hostlist", "str | abc.Iterable[str]"),
    ("model::JobSpec", "str | os.PathLike[str]"),
];

/// The classes that inherit from one in `python/slurmrest/_bases.py`.
pub const BASES: &[(&str, &str)] = &[
    ("Client", "ClientBase"),
    ("auth::TokenSource", "TokenSourceBase"),
    ("clusters::Clusters", "ClustersBase"),
    ("mock::Server", "ServerBase"),
    ("model::Outcomes", "OutcomesBase[_T]"),
    ("store::Snapshot", "SnapshotBase[_T]"),
];

/// The module, name, annotation and docstring of each constant.
pub const CONSTANTS: &[[&str; 4]] = &[[
    "mock",
    "RELEASES",
    "list[str]",
    "The releases that `Site.start` takes, oldest first.",
]];

impl Api {
    pub fn role(&self, ty: &Type) -> Option<Role> {
        self.item(ty).map(Item::role)
    }

    /// Whether Python passes this parameter as keyword arguments.
    pub fn is_keywords(&self, parameter: &Field) -> bool {
        self.role(parameter.ty.without("&")) == Some(Role::Keywords)
    }
}

impl Item {
    pub fn role(&self) -> Role {
        let path = self.path();
        let has_data = self.variants.iter().any(|it| !it.fields.is_empty());
        match path.as_str() {
            path if converted(path).is_some() || is_left_out(path) => Role::Absent,
            "Client" | "access::Access" | "clusters::Clusters" | "clusters::Member" => {
                Role::Connected
            }
            "store::Store" | "watch::Watch" | "watch::Watcher" => Role::Connected,
            "ClientBuilder" => Role::Keywords,
            // Python code makes these too.
            "SlurmError" | "clusters::Failure" => Role::Dataclass,
            _ if self.implements("Open") || !self.variants.is_empty() && !has_data => Role::Words,
            _ if self.is_generic || has_data => Role::Dataclass,
            // An object is pickled through serde.
            _ if !self.fields.is_empty() && !self.implements("Serialize") => Role::Dataclass,
            _ if self.fields.is_empty()
                && (path.ends_with("Filter") || path.ends_with("Settings")) =>
            {
                Role::Keywords
            }
            _ => Role::Object,
        }
    }

    /// Whether this builder method becomes a keyword argument.
    pub fn is_setter(&self, method: &Method) -> bool {
        (self.role() == Role::Keywords || has_options(self))
            && method.receiver == Some(Receiver::Owned)
            && method.output.without("Result").name == self.path()
    }

    pub fn setters(&self) -> impl Iterator<Item = &Method> {
        self.methods.iter().filter(|method| self.is_setter(method))
    }

    /// The methods that stay methods.
    pub fn calls(&self) -> impl Iterator<Item = &Method> {
        self.methods.iter().filter(|method| !self.is_setter(method))
    }

    /// Whether this method only reads a private field, and so becomes an attribute.
    pub fn is_getter(&self, method: &Method) -> bool {
        self.role() == Role::Object
            && self.implements("Serialize")
            && method.receiver == Some(Receiver::Borrowed)
            && method.parameters.is_empty()
            && self.private_fields.contains(&method.name)
    }
}

/// The annotations of a type in [`CONVERTED`].
pub fn converted(name: &str) -> Option<(&'static str, &'static str)> {
    let mut rows = CONVERTED.iter();
    let (_, result, argument) = rows.find(|row| row.0.split(' ').any(|it| it == name))?;
    Some((result, argument))
}

pub fn is_left_out(path: &str) -> bool {
    LEFT_OUT.contains(&path)
}

/// Whether its builder methods are keyword arguments of the method that makes it.
pub fn has_options(item: &Item) -> bool {
    ["access::Access", "store::Store", "watch::Watcher"].contains(&item.path().as_str())
}

/// Whether it holds sockets or tasks, which a forked process must not touch.
pub fn is_bound_to_process(item: &Item) -> bool {
    item.role() == Role::Connected || item.path() == "mock::Server"
}

/// Whether calling this setter again adds a value, so that its keyword takes several.
pub fn is_repeatable(item: &Item, setter: &Method) -> bool {
    let is_time = ["since", "until"].contains(&setter.name.as_str());
    item.name.ends_with("Filter") && !is_time || setter.name.ends_with("flag")
}

pub fn look_up(table: &[(&str, &'static str)], item: &Item) -> Option<&'static str> {
    let row = table.iter().find(|row| row.0 == item.path())?;
    Some(row.1)
}
