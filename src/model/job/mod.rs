//! Jobs: their names, states and records.

mod array;
mod id;
mod record;
mod state;

pub use array::*;
pub use id::*;
pub use record::*;
pub use state::*;
