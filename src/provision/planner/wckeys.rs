//! Gives users wckeys, moves their defaults, and removes the wckeys that nobody keeps.

use std::collections::BTreeMap;

use super::planning::Planner;
use crate::{
    dialect::writes::{
        Write, refusals,
        wckeys::{Wckey, can_replace_default},
    },
    model::{Difference, Field, Name, Value},
    provision::{declaration::Entry, operation::Operation},
};

const UNCLEAR_DEFAULT: &str = "this slurmrestd does not tell the default wckey of a user who has \
    wckeys on another cluster; use sacctmgr, or Slurm 25.05.3 or later";

/// What all of one user's entries say about wckeys.
#[derive(Default)]
struct Wanted<'a> {
    /// In the order of the file.
    present: Vec<&'a Entry>,
    absent: Vec<&'a Entry>,
    default: Option<&'a Entry>,
}

/// The absent wckeys that exist, each with the users who lose it and the entry that says so.
type Removed<'a> = BTreeMap<&'a Name, BTreeMap<Name, &'a Entry>>;

impl<'a> Planner<'a> {
    /// Defaults come first, because slurmdbd makes a user's first wckey the default anyway.
    pub(super) fn write_wckeys(&mut self) {
        let wckeys = &self.state.wckeys;
        let (mut added, mut removed) = (Vec::new(), Removed::new());
        let mut declared = BTreeMap::new();
        for (user, entries) in self.entries_by_user() {
            let (user, wanted) = (self.user_spelling(user), self.wanted_wckeys(&entries));
            let stored = |entry: &Entry| wckeys.of_user(&user).find(|name| **name == entry.name);
            let default = self.write_default_wckey(&user, &wanted);
            for &entry in &wanted.present {
                if stored(entry).is_none() && default != Some(&entry.name) {
                    added.push((user.clone(), entry));
                }
                declared.insert(&entry.name, user.clone());
            }
            for &entry in &wanted.absent {
                if let Some(name) = stored(entry) {
                    removed.entry(name).or_default().insert(user.clone(), entry);
                }
            }
        }
        for (user, entry) in added {
            let write = Write::CreateWckey {
                user,
                name: entry.name.lower_case(),
                is_default: false,
            };
            self.push(Operation::new(write, Vec::new()), entry);
        }
        for (name, users) in removed {
            self.remove_wckey(name, &users, declared.get(name));
        }
    }

    fn wanted_wckeys(&mut self, entries: &[&'a Entry]) -> Wanted<'a> {
        let mut wanted = Wanted::default();
        for default in entries.iter().flat_map(|entry| &entry.default_wckey) {
            let first = *wanted.default.get_or_insert(default);
            if first.name != default.name {
                self.duplicate(default.line, "another default_wckey", first.line);
            }
        }
        let mut seen = BTreeMap::new();
        let listed = entries.iter().flat_map(|entry| &entry.wckeys);
        for entry in listed.chain(wanted.default) {
            let name = &entry.name;
            if name.starts_with('*') {
                let cause = format!("wckey {name} may not begin with *, which is Slurm's own mark");
                self.problems.invalid(entry.line, cause);
            }
            match seen.insert(name, entry.is_absent) {
                None if entry.is_absent => wanted.absent.push(entry),
                None => wanted.present.push(entry),
                Some(was_absent) if was_absent == entry.is_absent => {}
                Some(_) => {
                    let cause = format!("wckey {name} is both declared and marked absent");
                    self.problems.invalid(entry.line, cause);
                }
            }
        }
        wanted
    }

    /// Returns the wckey that becomes the default, if that changes.
    fn write_default_wckey(&mut self, user: &Name, wanted: &Wanted<'a>) -> Option<&'a Name> {
        let (wckeys, cluster) = (&self.state.wckeys, &self.state.cluster);
        let current = wckeys.default_of(cluster, user);
        let has_none = wckeys.of_user(user).next().is_none();
        let first = wanted.present.first().copied().filter(|_| has_none);
        let Some(entry) = wanted.default.or(first) else {
            self.check_default_wckey_stays(user, wanted);
            return None;
        };
        if current == Some(&entry.name) {
            return None;
        }
        let stored = wckeys.of_user(user).find(|name| **name == entry.name);
        let name = stored.cloned().unwrap_or_else(|| entry.name.lower_case());
        let server = &self.state.server;
        let is_added_as_default = stored.is_none() && (has_none || can_replace_default(server));
        let refusal = if wanted.default.is_some() && !wckeys.knows_default_of(user) {
            Some(UNCLEAR_DEFAULT.into())
        } else if is_added_as_default {
            None
        } else {
            refusals::unsupported_change(server).or(self.why_other_default_would_move(user, &name))
        };
        if let Some(reason) = refusal {
            let cause = format!("cannot set the default_wckey of {user}: {reason}");
            self.problems.unsupported(entry.line, cause);
            return Some(&entry.name);
        }

        if stored.is_none() {
            let write = Write::CreateWckey {
                user: user.clone(),
                name: name.clone(),
                is_default: is_added_as_default,
            };
            let note = match current {
                Some(old) => format!("replaces {old} as the user's default wckey"),
                None => "becomes the user's default wckey".into(),
            };
            self.push(Operation::new(write, Vec::new()).with_notes([note]), entry);
        }
        if !is_added_as_default {
            let difference = Difference {
                setting: Field::DEFAULT_WCKEY.into(),
                from: current.cloned().map(Value::Name),
                to: Some(Value::Name(name.clone())),
            };
            let user = user.clone();
            let write = Write::MakeDefaultWckey { user, name };
            self.push(Operation::new(write, vec![difference]), entry);
        }
        Some(&entry.name)
    }

    /// slurmdbd does not choose a new default when the old one is removed.
    fn check_default_wckey_stays(&mut self, user: &Name, wanted: &Wanted<'_>) {
        let wckeys = &self.state.wckeys;
        let absent = |name: &Name| wanted.absent.iter().find(|entry| entry.name == *name);
        let keeps_any =
            !wanted.present.is_empty() || wckeys.of_user(user).any(|name| absent(name).is_none());
        if !keeps_any {
            return;
        }
        if !wckeys.knows_default_of(user) {
            for Entry { name, line, .. } in wckeys.of_user(user).filter_map(absent) {
                let cause = format!("cannot remove wckey {name} of {user}: {UNCLEAR_DEFAULT}");
                self.problems.unsupported(*line, cause);
            }
        }
        let default = wckeys.default_of(&self.state.cluster, user);
        if let Some(Entry { name, line, .. }) = default.and_then(absent) {
            let cause =
                format!("wckey {name} is the default of {user}; name another as default_wckey");
            self.problems.invalid(*line, cause);
        }
    }

    fn why_other_default_would_move(&self, user: &Name, name: &Name) -> Option<String> {
        let wckeys = &self.state.wckeys;
        let would_move = |wckey: &&Wckey| {
            (&wckey.user, &wckey.name) == (user, name)
                && wckey.cluster != self.state.cluster
                && !wckeys.is_default(wckey)
        };
        let other = wckeys.named(name).iter().find(would_move)?;
        Some(format!(
            "slurmrestd would move it on cluster {} too; use sacctmgr",
            other.cluster
        ))
    }

    /// slurmrestd removes a wckey only from all its users at once, on every cluster.
    /// `declared_for` is a user whom the file gives this wckey.
    fn remove_wckey(
        &mut self,
        name: &Name,
        users: &BTreeMap<Name, &Entry>,
        declared_for: Option<&Name>,
    ) {
        let state = self.state;
        let stays =
            |wckey: &&Wckey| wckey.cluster != state.cluster || !users.contains_key(&wckey.user);
        let holder = state.wckeys.named(name).iter().find(stays);
        let other = (holder.map(|wckey| (&wckey.user, &wckey.cluster)))
            .or(declared_for.map(|user| (user, &state.cluster)));
        for (user, entry) in users {
            let write = Write::RemoveWckey {
                user: user.clone(),
                name: name.clone(),
            };
            let operation = Operation::new(write, Vec::new());
            if let Some((other, cluster)) = other {
                let cause = format!(
                    "cannot {}: slurmrestd would also take it from {other} on cluster {cluster}; \
                     mark it absent for all its users, or use sacctmgr",
                    operation.title()
                );
                self.problems.unsupported(entry.line, cause);
            }
            self.push(operation, entry);
        }
    }
}
