//! Errors about slurmdbd that come with a whole reply of the controller.

use crate::SlurmError;

/// slurmrestd asks slurmdbd about QOS that it then does not use, and sends the list anyway.
pub(super) fn is_unused_lookup(error: &SlurmError) -> bool {
    error.description == "Slurmdb query failed"
}

/// For [`Call::accept_errors_if`](crate::transport::Call::accept_errors_if).
pub(super) fn only_unused_lookups_failed<T>(_: &T, errors: &[SlurmError]) -> bool {
    errors.iter().all(is_unused_lookup)
}
