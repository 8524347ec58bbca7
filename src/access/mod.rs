//! What a user may submit to.
