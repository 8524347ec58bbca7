//! One client for every slurmrestd, from Slurm 21.08 to 26.05.
//!
//! A [`Client`] finds out what the server speaks, renews its token, and returns one [`model`] on
//! every release. What a release cannot tell is `None` or [`ErrorKind::Unsupported`].
//! `docs/guide.md` leads from getting a token to a first job and a first test.
//!
//! ```no_run
//! use slurmrest::{Client, model::JobSpec};
//!
//! # async fn run() -> slurmrest::Result<()> {
//! let slurm = Client::from_env().await?;
//! for partition in slurm.partitions().await? {
//!     println!("{}: jobs of up to {}", partition.name, partition.max_time);
//! }
//! let job = slurm.submit(JobSpec::script("#!/bin/sh\nhostname")).await?;
//! let outcome = slurm.wait(job).await?;
//! println!("job {job} ended as {}", outcome.state);
//! # Ok(()) }
//! ```
//!
//! # Where to start
//!
//! | To | See |
//! |---|---|
//! | Connect, and choose a token source | [`ClientBuilder`], [`auth`] |
//! | Read how a site is set up | [`Client::partitions`], [`Client::associations`], [`Client::nodes`] |
//! | Offer a user what Slurm would accept | [`access`], and [`clusters`] for several at once |
//! | Run jobs and wait for them | [`Client::submit`], [`Client::cancel`], [`watch`] |
//! | Keep all jobs and nodes in memory, as for a portal | [`store`] |
//! | Learn what jobs did and who used the cluster | [`accounting`] |
//! | Manage QOS, accounts and users | [`provision`] |
//!
//! # Errors
//!
//! A failure is never an empty list. Branch on its [`ErrorKind`], which is the same on every
//! release. Reads are retried for you; after a failed write, ask [`Error::may_have_applied`].
//!
//! ```no_run
//! # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
//! match slurm.cancel(4711).await {
//!     Err(error) if error.kind() == slurmrest::ErrorKind::NotFound => println!("no such job"),
//!     outcome => outcome?,
//! }
//! # Ok(()) }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `yaml` (default) | Reading cluster files and provisioning files |
//! | `blocking` | The module `blocking`: the same calls without an async runtime |
//! | `mock` | The module `mock`: a slurmrestd of any release, for your tests |
//! | `v0_0_37` to `v0_0_45`, `all-versions` | A module with every route and field of that version, reached by a call such as `slurm.v0_0_42()?` |
//! | `cli` | The `slurmrest` command |

#![warn(missing_docs)]

// Rustdoc shows the calls of `Client` in this order, which the blank lines keep from being sorted.
mod client;
mod sbatch;
pub mod watch;
mod why;

pub mod store;

pub mod access;
pub mod accounting;
pub mod provision;

pub mod auth;
#[cfg(feature = "blocking")]
pub mod blocking;
pub mod clusters;
mod compat;
mod dialect;
mod error;
mod finder;
#[cfg(feature = "mock")]
pub mod mock;
pub mod model;
mod poll;
mod raw;
mod server;
mod sync;
mod text;
mod transport;
#[cfg(feature = "__typed")]
pub mod typed;
#[cfg(feature = "v0_0_37")]
pub mod v0_0_37;
#[cfg(feature = "v0_0_38")]
pub mod v0_0_38;
#[cfg(feature = "v0_0_39")]
pub mod v0_0_39;
#[cfg(feature = "v0_0_40")]
pub mod v0_0_40;
#[cfg(feature = "v0_0_41")]
pub mod v0_0_41;
#[cfg(feature = "v0_0_42")]
pub mod v0_0_42;
#[cfg(feature = "v0_0_43")]
pub mod v0_0_43;
#[cfg(feature = "v0_0_44")]
pub mod v0_0_44;
#[cfg(feature = "v0_0_45")]
pub mod v0_0_45;

pub use client::{Client, ClientBuilder};
pub use error::{Error, ErrorKind, Result, SlurmError};
pub use text::{printable, redact};
pub use transport::RequestRecord;

/// Compiles the code in the README and the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/access.md")]
    mod access {}
    #[cfg(feature = "yaml")]
    #[doc = include_str!("../docs/clusters.md")]
    mod clusters {}
    #[cfg(feature = "blocking")]
    #[doc = include_str!("../docs/deployment.md")]
    mod deployment {}
    #[cfg(feature = "mock")]
    #[doc = include_str!("../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../docs/jobs.md")]
    mod jobs {}
    #[doc = include_str!("../docs/nodes.md")]
    mod nodes {}
    #[cfg(feature = "yaml")]
    #[doc = include_str!("../docs/provisioning.md")]
    mod provisioning {}
    #[doc = include_str!("../docs/store.md")]
    mod store {}
    #[doc = include_str!("../docs/submitting.md")]
    mod submitting {}
    #[doc = include_str!("../docs/tokens.md")]
    mod tokens {}
    #[cfg(feature = "v0_0_42")]
    #[doc = include_str!("../docs/typed.md")]
    mod typed {}
    #[doc = include_str!("../docs/watching.md")]
    mod watching {}
}
