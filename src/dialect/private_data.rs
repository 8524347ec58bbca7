//! How a listing fails when the site's `PrivateData` hides it from the user.

use crate::transport::{Cause, Failure, Subject, errno};

/// Who may read the list, if this failure looks like a denial.
///
/// A denial often has no error number, and then looks just like a bad token.
pub(crate) fn who_may_list(failure: &Failure) -> Option<&'static str> {
    let is_denied = failure.error.slurm_number() == Some(errno::ACCESS_DENIED);
    let may_be_denied = is_denied || has_no_reason(failure);
    match failure.subject? {
        Subject::PartitionList if may_be_denied => {
            Some("under PrivateData=partitions only operators may list the partitions")
        }
        // slurmrestd asks for the partitions too.
        Subject::NodeList if may_be_denied => Some(
            "under PrivateData=nodes or PrivateData=partitions only operators may list the nodes",
        ),
        Subject::AccountList if is_denied => {
            Some("under PrivateData=accounts only coordinators and operators may list accounts")
        }
        _ => None,
    }
}

fn has_no_reason(failure: &Failure) -> bool {
    let errors = failure.error.slurm_errors();
    !failure.was_slow
        && (errors.iter()).all(|error| error.number == Some(errno::UNSPECIFIED))
        && matches!(
            (failure.cause, failure.error.status()),
            (Cause::TokenOrOutage(_), Some(500)) | (Cause::Permanent, Some(422))
        )
}
