//! Jobs: their names, states and records, and descriptions of new ones.

mod array;
mod id;
mod record;
mod signal;
mod spec;
mod state;

pub use array::*;
pub use id::*;
pub use record::*;
pub use signal::*;
pub use spec::{JobSpec, SbatchOption};
pub(crate) use spec::{Options, Sharing, Submission, When};
pub use state::*;
