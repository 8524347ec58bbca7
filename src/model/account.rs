use serde::{Deserialize, Serialize};

use super::macros::named_enum;

/// A bank account: what `sacctmgr show account` tells. Every cluster in a database shares it;
/// its parent and limits are on its [`Association`](super::Association) for each cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Account {
    /// The name.
    pub name: String,
    /// The description.
    pub description: String,
    /// The organization.
    pub organization: String,
    /// The users who manage it.
    pub coordinators: Vec<Coordinator>,
}

/// A user who manages an [`Account`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Coordinator {
    /// The user's name.
    pub user: String,
    /// Whether the user was named for this account, rather than for one above it.
    pub direct: bool,
}

/// A user in the accounting database: what `sacctmgr show user` tells.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    /// The login name.
    pub name: String,
    /// The account of a job that names none, on the client's own cluster.
    pub default_account: Option<String>,
    /// What the user may do beyond running jobs.
    pub admin_level: AdminLevel,
    /// The accounts that the user coordinates, with those below them.
    pub coordinates: Vec<String>,
}

/// A user's right to label jobs with a wckey on one cluster: what `sacctmgr show wckey` tells.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Wckey {
    /// The label. The controller records jobs that name none under `*` and the user's default.
    pub name: String,
    /// The cluster.
    pub cluster: String,
    /// The user.
    pub user: String,
    /// The database's number for it.
    pub id: u32,
}

named_enum! {
    /// A user's privileges in Slurm.
    #[derive(Default)]
    pub enum AdminLevel {
        /// An ordinary user.
        #[default]
        None = "None" | "Not Set",
        /// May manage accounting records, reservations and others' jobs.
        Operator = "Operator",
        /// May do all that root may.
        Administrator = "Administrator" | "Admin",
    }
}
