//! Requests and replies, as each API version and release has them.
//!
//! A dialect function does no I/O. It picks a route of the [`Server`](crate::server::Server) and
//! returns a [`Call`](crate::transport::Call): the request, and how to turn its reply into the model.

pub(crate) mod access;
pub(crate) mod accounting;
pub(crate) mod accounts;
pub(crate) mod associations;
pub(crate) mod clusters;
mod database_outage;
pub(crate) mod diagnostics;
pub(crate) mod jobs;
pub(crate) mod licenses;
pub(crate) mod names;
pub(crate) mod node_states;
pub(crate) mod nodes;
pub(crate) mod partitions;
pub(crate) mod polling;
pub(crate) mod private_data;
pub(crate) mod qos;
pub(crate) mod reservation_writes;
pub(crate) mod reservations;
pub(crate) mod settings;
pub(crate) mod switches;
pub(crate) mod wire;
pub(crate) mod writes;
