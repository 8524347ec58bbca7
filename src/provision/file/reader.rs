//! Turns a YAML document into a declaration, and collects every mistake in it.

use std::collections::BTreeMap;

use super::{
    keys::{self, is_key},
    section::Section,
    settings,
    yaml::{self, Node, Pair, Shape},
};
use crate::{
    Result,
    model::{Name, Setting},
    provision::{
        declaration::{Declaration, Entry, ExactUsers},
        problems::{Line, Problems},
    },
};

const TOP_KEYS: [&str; 7] = [
    "cluster",
    "qos",
    "accounts",
    "partition_defaults",
    "users",
    "preserve_case_user",
    "partial",
];

pub(super) fn parse(text: &str, source: String) -> Result<Declaration> {
    let mut reader = Reader::default();
    let mut declaration = Declaration::default();
    match yaml::parse(text) {
        Ok(document) => reader.document(document, &mut declaration),
        Err((line, cause)) => reader.problems.invalid(line, cause),
    }
    // A no-break space looks like a space, so the other problems would make no sense alone.
    let pasted = text.lines().position(|line| line.contains('\u{a0}'));
    if let Some(index) = pasted.filter(|_| !reader.problems.is_empty()) {
        let cause = "YAML takes the no-break space here for text";
        reader.problems.invalid(index as Line + 1, cause);
    }
    reader.problems.into_result(&source)?;
    Ok(Declaration {
        source,
        ..declaration
    })
}

#[derive(Default)]
struct Reader {
    problems: Problems,
}

impl Reader {
    fn document(&mut self, document: Node, declaration: &mut Declaration) {
        if matches!(document.shape, Shape::Null) {
            // This is most likely a failed template or download.
            return self.problems.invalid(1, "it is empty");
        }
        let pairs = self.pairs(document, "the file");
        self.refuse_repeats(&pairs, keys::normalized);
        for Pair { key, line, value } in pairs {
            match TOP_KEYS.into_iter().find(|known| is_key(&key, known)) {
                Some("cluster") => {
                    declaration.cluster = self.name(value, "cluster").map(|name| (name, line));
                }
                Some("qos") => declaration.qos = self.entries(value, Section::Qos),
                Some("accounts") => declaration.accounts = self.entries(value, Section::Account),
                Some("users") => declaration.users = self.entries(value, Section::User),
                Some("partition_defaults") => declaration.partition_defaults = self.defaults(value),
                Some(key @ "preserve_case_user") => {
                    declaration.preserve_case_user = self.switch(value, key)
                }
                // `export` writes `partial` for the file's readers.
                Some(key) => _ = self.switch(value, key),
                None => self.unknown(line, &key, "the file", &keys::cure(&key, &TOP_KEYS, &[])),
            }
        }
    }

    fn defaults(&mut self, node: Node) -> Vec<Entry> {
        let pairs = self.pairs(node, "partition_defaults");
        self.refuse_repeats(&pairs, |partition| Name::from(partition));
        let read = |pair: Pair| {
            let entry = Entry::at_line(pair.line, pair.key);
            self.fill(entry, pair.value, Section::PartitionDefault)
        };
        pairs.into_iter().map(read).collect()
    }

    fn entries(&mut self, node: Node, section: Section) -> Vec<Entry> {
        let noun = section.noun();
        let items = match node.shape {
            Shape::Null => Vec::new(),
            Shape::List(items) => items,
            _ => {
                let cause = format!("expected a list, with an item `- name: ...` for each {noun}");
                self.problems.invalid(node.line, cause);
                Vec::new()
            }
        };
        let read = |item| self.entry(item, section);
        let entries = Vec::from_iter(items.into_iter().filter_map(read));
        // A user has an entry for each account, so the planner compares their associations.
        if section != Section::User {
            let mut seen = BTreeMap::new();
            for Entry { name, line, .. } in &entries {
                if let Some(first) = seen.insert(name, line) {
                    let cause = format!("{noun} {name} is already on line {first}");
                    self.problems.invalid(*line, cause);
                }
            }
        }
        entries
    }

    /// Reads a mapping with a name, or a bare name.
    fn entry(&mut self, node: Node, section: Section) -> Option<Entry> {
        let (line, noun) = (node.line, section.noun());
        let Shape::Map(pairs) = &node.shape else {
            return self.bare_entry(node, noun);
        };
        let name = match pairs.iter().find(|pair| is_key(&pair.key, "name")) {
            Some(pair) => self.name(pair.value.clone(), noun),
            None => {
                self.problems
                    .invalid(line, format!("this {noun} has no `name`"));
                None
            }
        };
        let entry = Entry::at_line(line, name.clone().unwrap_or_default());
        let entry = self.fill(entry, node, section);
        name.and(Some(entry))
    }

    fn bare_entry(&mut self, node: Node, noun: &str) -> Option<Entry> {
        Some(Entry::at_line(node.line, self.name(node, noun)?))
    }

    fn fill(&mut self, mut entry: Entry, node: Node, section: Section) -> Entry {
        // Cut short, as each of the entry's problems repeats it.
        let owner = format!("{} {:.80}", section.noun(), entry.name);
        let fields = section.fields();
        let (mut all_partitions, mut no_users) = (None, None);
        let pairs = self.pairs(node, &owner);
        self.refuse_repeats(&pairs, keys::normalized);
        for pair in pairs {
            let mut own_keys = section.keys().iter().copied();
            match own_keys.find(|key| is_key(&pair.key, key)) {
                Some("name") => {}
                Some("state") => {
                    entry.is_absent = self.choice(pair.value, "state", ["present", "absent"]);
                }
                Some("account") => entry.account = self.name(pair.value, "account"),
                Some("partitions") => {
                    entry.members = self.entries(pair.value, Section::Partition);
                    entry.lists_partitions = true;
                }
                Some(key @ "all_partitions") => all_partitions = Some(self.switch(pair.value, key)),
                Some(key @ "preempt_mode_is_complete") => {
                    entry.preempt_mode_is_complete = self.switch(pair.value, key);
                }
                Some("exact_users") => entry.exact_users = Some(self.exact_users(pair, &owner)),
                Some(key @ "no_users") => {
                    no_users = self.switch(pair.value, key).then_some(pair.line)
                }
                Some("wckeys") => entry.wckeys = self.wckeys(pair.value, &owner),
                Some("default_wckey") => {
                    let name = self.name(pair.value, "wckey");
                    entry.default_wckey =
                        name.map(|name| Box::new(Entry::at_line(pair.line, name)));
                }
                Some(_) => entry.members = self.entries(pair.value, Section::Coordinator),
                None => match keys::setting_of(&pair.key, &fields) {
                    Some(setting) => {
                        if let Err(cause) = set(&mut entry, setting, &pair) {
                            let cause = format!("{} of {owner}: {cause}", pair.key);
                            self.problems.invalid(pair.line, cause);
                        }
                    }
                    None if pair.key.trim_end().ends_with(['+', '-', '=']) => {
                        self.unknown(pair.line, &pair.key, &owner, settings::RELATIVE);
                    }
                    None => {
                        let cure = keys::cure_in(section, &pair.key);
                        self.unknown(pair.line, &pair.key, &owner, &cure);
                    }
                },
            }
        }
        if let Some(line) = no_users {
            let none = ExactUsers {
                line,
                says_none: true,
                ..ExactUsers::default()
            };
            if entry.exact_users.replace(none).is_some() {
                let cause = format!("give {owner} either `exact_users` or `no_users: true`");
                self.problems.invalid(line, cause);
            }
        }
        if let Some(exact) = entry.exact_users.as_ref().filter(|_| entry.is_absent) {
            let cause =
                format!("{owner} is absent, which removes all its users; leave this key out");
            self.problems.invalid(exact.line, cause);
        }
        if all_partitions == Some(entry.lists_partitions) {
            let cause = format!("give {owner} either `partitions` or `all_partitions: true`");
            self.problems.invalid(entry.line, cause);
        }
        entry.all_partitions = all_partitions == Some(true);
        if entry.all_partitions && entry.is_absent {
            let cause = format!(
                "{owner} is absent, so `all_partitions` could mean one association or all; leave \
                 the key out to remove all, or list the `partitions` to remove"
            );
            self.problems.invalid(entry.line, cause);
        }
        if entry.names_wckeys() && entry.is_absent {
            let cause = format!(
                "{owner} is absent, which removes associations; to remove a wckey, mark only that: \
                 `wckeys: [{{name: NAME, state: absent}}]`"
            );
            self.problems.invalid(entry.line, cause);
        }
        entry
    }

    fn exact_users(&mut self, pair: Pair, owner: &str) -> ExactUsers {
        let mut exact = ExactUsers {
            line: pair.line,
            ..ExactUsers::default()
        };
        let items = match pair.value.shape {
            Shape::Null => Vec::new(),
            Shape::List(items) => items,
            _ => {
                let cause = format!("`exact_users` of {owner} must be a list, as in [ada, grace]");
                self.problems.invalid(pair.line, cause);
                Vec::new()
            }
        };
        for item in items {
            if matches!(item.shape, Shape::Map(_)) {
                let cause = "`exact_users` takes only names; a user's settings go in an entry under \
                             `users`";
                self.problems.invalid(item.line, cause);
            } else {
                exact.users.extend(self.bare_entry(item, "user"));
            }
        }
        exact
    }

    fn wckeys(&mut self, node: Node, owner: &str) -> Vec<Entry> {
        let is_empty = match &node.shape {
            Shape::List(items) => items.is_empty(),
            shape => matches!(shape, Shape::Null),
        };
        if is_empty {
            let cause = format!(
                "`wckeys` of {owner} is empty; leave the key out, or mark each wckey to remove \
                 with `state: absent`"
            );
            self.problems.invalid(node.line, cause);
        }
        self.entries(node, Section::Wckey)
    }

    fn pairs(&mut self, node: Node, owner: &str) -> Vec<Pair> {
        let written = match node.shape {
            Shape::Map(pairs) => pairs,
            Shape::Null => Vec::new(),
            _ => {
                let cause = format!("{owner} must be a mapping, with lines such as `key: value`");
                self.problems.invalid(node.line, cause);
                Vec::new()
            }
        };
        let mut pairs: Vec<Pair> = Vec::new();
        for pair in written {
            // In braces, YAML ends `grp_tres: cpu=8,mem=16G` at the comma and sees another key.
            if let (Shape::Null, Some(previous)) = (&pair.value.shape, pairs.last_mut())
                && let Shape::Text(text) = &mut previous.value.shape
                && text.contains('=')
                && pair.key.contains('=')
            {
                text.extend([",", &pair.key]);
            } else {
                pairs.push(pair);
            }
        }
        pairs
    }

    /// YAML itself refuses only a key that is spelt the same twice.
    fn refuse_repeats<K: Ord>(&mut self, pairs: &[Pair], meaning_of: impl Fn(&str) -> K) {
        let mut seen = BTreeMap::new();
        for Pair { key, line, .. } in pairs {
            if let Some(first) = seen.insert(meaning_of(key), line) {
                let cause = format!("`{key}` is already on line {first}; keep one of them");
                self.problems.invalid(*line, cause);
            }
        }
    }

    fn name(&mut self, node: Node, noun: &str) -> Option<Name> {
        match node.shape {
            Shape::Text(name) if !name.trim().is_empty() => Some(name.trim().into()),
            _ => {
                self.problems
                    .invalid(node.line, format!("expected the name of one {noun}"));
                None
            }
        }
    }

    fn switch(&mut self, node: Node, key: &str) -> bool {
        self.choice(node, key, ["false", "true"])
    }

    /// Whether the value is the second of two words.
    fn choice(&mut self, node: Node, key: &str, [first, second]: [&str; 2]) -> bool {
        let is = |word| matches!(&node.shape, Shape::Text(text) if text.eq_ignore_ascii_case(word));
        if !is(first) && !is(second) {
            self.problems
                .invalid(node.line, format!("{key} must be {first} or {second}"));
        }
        is(second)
    }

    fn unknown(&mut self, line: Line, key: &str, owner: &str, cure: &str) {
        self.problems
            .invalid(line, format!("unknown key `{key}` in {owner}; {cure}"));
    }
}

fn set(entry: &mut Entry, setting: Setting, pair: &Pair) -> Result<(), String> {
    entry.lines.insert(setting.field, pair.line);
    for (setting, value) in settings::edits_of(setting, &pair.value)?.0 {
        if entry.edits.0.insert(setting, value).is_some() {
            return Err("another key already sets this".into());
        }
    }
    Ok(())
}
