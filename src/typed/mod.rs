//! What the typed API versions, `v0_0_37` to `v0_0_45`, have in common.
//!
//! Each is behind the feature of its name, and is reached from the main [`Client`](crate::Client):
//!
//! ```no_run
//! # #[cfg(feature = "v0_0_42")]
//! # async fn example() -> slurmrest::Result<()> {
//! use slurmrest::{typed::Number, v0_0_42::JobDescription};
//!
//! let slurm = slurmrest::Client::from_env().await?.v0_0_42()?;
//! let longer = JobDescription {
//!     time_limit: Some(Number::Set(120)),
//!     ..Default::default()
//! };
//! slurm.post_job(1234, &longer).await?;
//! # Ok(())
//! # }
//! ```
//!
//! - A method is named after its route: `get_jobs` is `GET /slurm/…/jobs`, and `get_db_jobs` is
//!   `GET /slurmdb/…/jobs`.
//! - A field that is `None` was absent or null, and is not sent.
//! - Enums keep a value that they do not know in `Unrecognized`, and structs keep a key that they
//!   do not know in `undeclared`.
//! - `Debug` shows only the fields that are set, and hides job scripts, arguments and environments.
//! - Values are Slurm's own: units and sentinels are those of the version.
//! - A request is refused unsent if it would crash this release, erase a setting that it leaves
//!   out, or have a filter ignored.

mod lenient;
mod macros;
mod number;
mod record;

pub use self::number::Number;

/// What generated code refers to. A version need not use all of it.
#[allow(unused_imports)]
pub(crate) mod prelude {
    pub(crate) use std::{collections::BTreeMap, fmt::Display};

    pub(crate) use reqwest::Method;
    pub(crate) use serde_json::Value;

    pub(crate) use super::{
        Number,
        macros::{open_enum, query, record},
    };
    pub(crate) use crate::{
        Result,
        model::{ApiVersion, Timestamp},
        raw::Operation,
    };
}

/// What the macros refer to.
pub(crate) mod internal {
    pub(crate) use super::{lenient::*, record::*};
}
