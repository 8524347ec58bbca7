//! What the accounting database remembers of jobs.

mod filter;
mod grouped_usage;
mod record;
mod share;
mod state;
mod step;
mod usage;

pub use filter::*;
pub use grouped_usage::*;
pub use record::*;
pub use share::*;
pub use state::*;
pub use step::*;
pub use usage::*;
