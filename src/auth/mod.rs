//! Where tokens come from. The client keeps them fresh by itself.
//!
//! Give a [`TokenSource`] to [`ClientBuilder::token`](crate::ClientBuilder::token). The client reads
//! each token's own expiry, fetches the next one ahead of it, and fetches once however many calls
//! are waiting. While renewal fails, it goes on with the token that it has.

mod command;
mod ids;
mod manager;
mod scheme;
mod secrets;
mod signing;
mod source;
mod token;

pub use command::TokenCommand;
pub use ids::UserIds;
pub(crate) use manager::TokenManager;
pub use scheme::AuthScheme;
pub use secrecy::SecretString;
pub(crate) use secrets::{SHORTEST_TOKEN, SecretSources, Secrets};
pub(crate) use signing::sign;
#[cfg(feature = "mock")]
pub(crate) use signing::sign_claims;
pub use source::TokenSource;
pub(crate) use token::Token;
pub use token::TokenInfo;
