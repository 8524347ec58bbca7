//! What the typed API versions share.
