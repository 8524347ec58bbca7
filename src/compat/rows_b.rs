//! Rows on their way into the table.

use super::rows;

rows! { Release:
    /// Cloud nodes are left out of the listing while they are powered down.
    CLOUD_NODES_HIDDEN: .."23.02.0", "_is_cloud_hidden in slurmctld/node_mgr.c";
}
