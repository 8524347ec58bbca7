use std::{cmp::Ordering, collections::BTreeSet, fmt, ops::Deref};

use serde::Serialize;

/// A name that keeps its spelling but, as in slurmdbd, equals the same name in another case.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Name(String);

pub(crate) type NameSet = BTreeSet<Name>;

impl Name {
    /// The account at the top of every cluster's tree.
    pub fn root() -> Self {
        "root".into()
    }

    /// The spelling that sacctmgr would store.
    pub fn lower_case(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }

    /// `qos` lists may adjust what is inherited: `+long` gives `(true, long)`.
    pub fn adjustment(&self) -> Option<(bool, Self)> {
        let name = self.strip_prefix(['+', '-'])?;
        Some((self.starts_with('+'), name.into()))
    }

    fn folded(&self) -> impl Iterator<Item = u8> {
        self.0.bytes().map(|byte| byte.to_ascii_lowercase())
    }
}

impl<T: Into<String>> From<T> for Name {
    fn from(name: T) -> Self {
        Self(name.into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded().cmp(other.folded())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Name {}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
