//! Rows on their way into the table.

use super::rows;

rows! { ApiVersion:
    // Any request.

    /// It is served by the plugins `slurmctld` and `slurmdbd`, rather than by plugins of its own.
    SHARED_HANDLERS: 40.., "slurmrestd/plugins/openapi";

    // Reading the accounting database.

    /// A job record has the names of its output files, as they were typed.
    RECORD_OUTPUT_PATHS: 41.., "data_parser/v0.0.41/parsers.c";
}

rows! { Release:
    // Any request.

    /// Every route of [`SHARED_HANDLERS`] fails on a site without slurmdbd.
    SHARED_HANDLERS_NEED_DATABASE: "23.11.0".."23.11.2", "Slurm's commit 424972e28c; seen on 23.11.0";

    // The names of output files.

    /// `%b` is the last digit of a task's index.
    OUTPUT_PATTERN_B: "24.11.0".., "slurmd/common/fname.c";
    /// `%r` is the number of restarts, and `%S` the SLUID.
    OUTPUT_PATTERNS_R_AND_S: "25.11.0".., "common/print_fields.c; seen on 25.11.8";
    /// slurmd and slurmrestd fill in patterns with the same code. Before, slurmrestd leaves some
    /// out and misreads others, and slurmd treats backslashes and numbers in ways of its own.
    ONE_OUTPUT_EXPANSION: "25.11.0".., "Slurm's commits b96c2b0e3f and 12a990834d";
    /// A width with a leading zero, as in `%03a`, makes slurmd miss the pattern.
    OUTPUT_WIDTH_MISREAD: "25.11.0".."25.11.2", "common/print_fields.c";
    /// slurmd keeps `%20z`, which is no pattern, as it is. Before, it writes `0z`.
    OUTPUT_KEEPS_UNKNOWN_PATTERNS: "25.11.2".., "common/print_fields.c";

    // Reading the accounting database.

    /// Roll-ups are added up by columns that slurmdbd no longer fills.
    ROLLUPS_MISS_ASSOCIATIONS: "23.11.0".."23.11.2", "Slurm's commit 8be46d2404";
    /// sreport widens a period to whole hours. Before, it moves each end to the nearest hour.
    SREPORT_ROUNDS_OUTWARDS: "25.05.0".., "Slurm's commit be741e340a";
}
