//! The types that have no class of their own, or take more than an instance of it.

use super::api::Item;

/// The types from outside the list that the generator calls by the last part of their path.
pub const FOREIGN: &str = "std::collections::BTreeMap std::ffi::OsString std::fmt::Display \
    std::path::Path std::path::PathBuf std::sync::Arc std::time::Duration std::time::Instant \
    futures_util::Stream secrecy::SecretString serde_json::Value slurmrest::Error slurmrest::Result \
    slurmrest::model::CommandLine slurmrest::model::PathOrText \
    binding::callback::Callback binding::callback::Function binding::callback::PythonResult \
    binding::convert::When binding::convert::TimeLimit binding::convert::Argument \
    binding::convert::Command binding::convert::Names binding::convert::Indices \
    binding::convert::Dependency binding::convert::Bytes \
    binding::convert::Patience binding::job_options::OptionValue binding::error::Result";

/// The types that `python/src/convert/` converts, with their annotations as a result and as an
/// argument. `{}` stands for a type's parameter.
#[rustfmt::skip]
pub const CONVERTED: &[(&str, &str, &str)] = &[
    ("bool", "bool", "bool"),
    ("u8 u16 u32 u64 usize i32 i64", "int", "int"),
    ("Bytes", "bytes", ""),
    ("f64", "float", "float"),
    ("char str String OsString SecretString model::ApiVersion", "str", "str"),
    ("PathBuf", "str", "str | os.PathLike[str]"),
    ("Value", "typing.Any", "typing.Any"),
    ("T", "_T", "_T"),
    ("Duration", "datetime.timedelta", "datetime.timedelta | float"),
    ("Instant model::Timestamp", "datetime.datetime", "datetime.datetime | datetime.date"),
    ("When", "", "datetime.datetime | datetime.date | datetime.timedelta"),
    ("Patience", "", "datetime.timedelta | float | str"),
    ("TimeLimit", "", "datetime.timedelta | int | str"),
    ("Argument", "", "str | float | os.PathLike[str]"),
    ("Command", "", "str | os.PathLike[str] | abc.Iterable[str | float | os.PathLike[str]]"),
    ("Names", "", "str | abc.Iterable[str]"),
    ("Indices", "", "slurmrest.model.ArrayTasks | str | abc.Iterable[int]"),
    ("Dependency", "", "str | abc.Iterable[int | str] | abc.Mapping[str, int | str | abc.Iterable[int | str]]"),
    ("OptionValue", "", "object"),
    ("Error", "slurmrest.errors.Error", "slurmrest.errors.Error"),
    ("Option", "{} | None", "{} | None"),
    ("Vec", "list[{}]", "{} | abc.Iterable[{}]"),
    ("& Arc", "{}", "{}"),
    ("Result", "{} | slurmrest.errors.Error", ""),
    ("Callback", "", "abc.Callable[[{}], object]"),
    ("Function", "", "abc.Callable[..., object]"),
    ("PythonResult", "typing.Any", ""),
    ("model::AssociationKey", "slurmrest.model.AssociationKey", "slurmrest.model.AssociationKey"),
    ("model::Change", "", "{} | slurmrest.model.Clear"),
    ("model::Fairshare", "int | typing.Literal[\"parent\"]", "int | typing.Literal[\"parent\"]"),
    ("model::JobId", "str", "int | str"),
    ("model::Limit", "{} | slurmrest.model.Unlimited", "{} | slurmrest.model.Unlimited"),
    ("model::Memory", "slurmrest.model.Memory", "slurmrest.model.Memory | int | str"),
    ("model::Signal", "", "int | str"),
    ("model::TimeChange", "", "datetime.timedelta | int | str"),
    ("model::TimeSpan", "datetime.timedelta", "datetime.timedelta | str"),
    ("model::Tres model::Gres", "dict[str, int]", ""),
    ("model::TresChange", "", "abc.Mapping[str, int | slurmrest.model.Clear] | str"),
];

/// What `python/src/convert/classes.rs` or `python/handwritten/` accepts in place of an instance.
#[rustfmt::skip]
const ALSO_ACCEPTED: &[(&str, &str)] = &[
    ("auth::TokenSource", "str | abc.Callable[[], str | abc.Awaitable[str]]"),
    ("clusters::Member", "slurmrest.client.Client | slurmrest.client.AsyncClient"),
    ("model::Hostlist", "str | abc.Iterable[str]"),
    ("model::JobSpec", "str | os.PathLike[str] | abc.Sequence[str | float | os.PathLike[str]]"),
];

/// The annotations of a type in [`CONVERTED`].
pub fn converted(name: &str) -> Option<(&'static str, &'static str)> {
    let mut rows = CONVERTED.iter();
    let (_, result, argument) = rows.find(|row| row.0.split(' ').any(|listed| listed == name))?;
    Some((result, argument))
}

pub fn also_accepted(item: &Item) -> Option<&'static str> {
    let row = ALSO_ACCEPTED.iter().find(|row| row.0 == item.path())?;
    Some(row.1)
}
