//! A user's numeric ids, for sites whose controller takes them from the token.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What a token must say about its user where slurm.conf has `use_jwt_client_ids_only`.
///
/// Slurm believes it, and runs the user's jobs with these ids. It can be read from a line of
/// `getent passwd`.
///
/// ```
/// use slurmrest::auth::UserIds;
///
/// let mut ada: UserIds = "ada:x:1001:100:Ada Lovelace:/home/ada:/bin/bash".parse()?;
/// ada.groups.push(2000);
/// assert_eq!((ada.uid, ada.gid), (1001, 100));
/// # Ok::<(), slurmrest::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserIds {
    /// The login name.
    pub name: String,
    /// The user id.
    pub uid: u32,
    /// The id of the primary group.
    pub gid: u32,
    /// The ids of the user's other groups.
    pub groups: Vec<u32>,
    /// The home directory.
    pub home: String,
    /// The login shell.
    pub shell: String,
}

impl UserIds {
    /// A user with no other groups, whose shell is `/bin/sh`.
    pub fn new(name: impl Into<String>, uid: u32, gid: u32, home: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            uid,
            gid,
            groups: Vec::new(),
            home: home.into(),
            shell: "/bin/sh".into(),
        }
    }

    /// Looks a user up on this host, which must have the same ids as the cluster.
    ///
    /// # Errors
    ///
    /// Fails if this host does not know the user.
    pub fn from_host(name: &str) -> Result<Self> {
        #[cfg(unix)]
        if let Some(user) = uzers::get_user_by_name(name) {
            use uzers::os::unix::UserExt;

            let home = user.home_dir().display().to_string();
            return Ok(Self {
                groups: user
                    .groups()
                    .iter()
                    .flatten()
                    .map(|group| group.gid())
                    .collect(),
                shell: user.shell().display().to_string(),
                ..Self::new(name, user.uid(), user.primary_group_id(), home)
            });
        }
        Err(Error::invalid_input(format!(
            "this host has no user {name:?}"
        )))
    }

    /// Reads `SLURM_JWT_IDS` or a cluster file's `ids`: the word `host`, or a line of passwd.
    pub(crate) fn from_setting(setting: &str, user: &str) -> Result<Self> {
        if setting.trim().eq_ignore_ascii_case("host") {
            Self::from_host(user)
        } else {
            setting.parse()
        }
    }

    /// Fails where Slurm would refuse the claims, or would act as someone other than `user`.
    pub(super) fn check(&self, user: &str) -> Result<()> {
        if self.name != user {
            return Err(Error::invalid_input(format!(
                "the ids are {}'s, but the client acts as {user}",
                self.name
            )));
        }
        if !self.home.starts_with('/') || !self.shell.starts_with('/') {
            return Err(Error::invalid_input(format!(
                "the home and shell of {user} must be absolute paths"
            )));
        }
        Ok(())
    }
}

impl FromStr for UserIds {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let fields: Vec<&str> = line.trim().split(':').collect();
        if let [name, _password, uid, gid, _full_name, home, shell] = fields[..]
            && let (Ok(uid), Ok(gid)) = (uid.parse(), gid.parse())
        {
            return Ok(Self {
                shell: shell.into(),
                ..Self::new(name, uid, gid, home)
            });
        }
        Err(Error::invalid_input(
            "a user's ids must be a line of `getent passwd`, such as \
             ada:x:1001:100:Ada:/home/ada:/bin/bash",
        ))
    }
}
