//! Calls of the client.
