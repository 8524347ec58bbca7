//! Lenient readers for slurmrestd's values, which accept every version's spelling of each.

mod number;
mod record;
mod text;
mod tres;

pub(crate) use number::Number;
pub(crate) use record::{Record, read_record, record};
pub(crate) use text::{Names, Text};
pub(crate) use tres::{TresList, gres_in, gres_requested_in, tres_in, tres_name};
