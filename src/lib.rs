//! One client for every slurmrestd, from Slurm 21.08 to 26.05.

#![warn(missing_docs)]

pub mod access;
pub mod accounting;
pub mod auth;
mod client;
pub mod clusters;
mod dialect;
mod error;
#[cfg(feature = "mock")]
pub mod mock;
pub mod model;
mod negotiate;
pub mod provision;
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
pub mod watch;

pub use client::{Client, ClientBuilder};
pub use error::{Error, ErrorKind, Result, SlurmError};
pub use text::printable;
