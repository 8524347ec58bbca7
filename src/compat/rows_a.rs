//! Rows on their way into the table.

use super::rows;

rows! { Release:
    /// Beside a token with its user's ids, that user's name is refused, and any other is ignored.
    IDS_NAME_CHECK_INVERTED: "26.05.0".."26.05.3", "Slurm's commit ecd11992c5; seen on 26.05.0";
    /// A body that arrives in pieces crashes slurmrestd if a later piece ends at certain lengths.
    BODY_OVERRUNS_BUFFER: .."22.05.5", "Slurm's commit b892d67a1c; seen on 21.08.8";
}
