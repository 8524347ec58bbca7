//! Jobs: their names, states and records, and descriptions of new ones.

mod allocation;
mod arguments;
mod array;
mod details;
mod filter;
mod id;
mod reason;
mod record;
mod sending;
mod settings;
mod signal;
mod spec;
mod spec_text;
mod state;
mod stored_spec;

pub use allocation::*;
pub use arguments::{CommandLine, PathOrText};
pub use array::*;
pub use details::*;
pub use filter::*;
pub use id::*;
pub use reason::*;
pub use record::*;
pub use settings::*;
pub use signal::*;
pub(crate) use spec::{Inherited, ScriptSource};
pub use spec::{JobSpec, SbatchOption, Submitted};
pub use state::*;
