//! Reads a provisioning file. What needs the database to be checked is left to the planner.

mod settings;
mod yaml;

use std::collections::BTreeMap;

use self::{
    settings::is_key,
    yaml::{Node, Pair, Shape},
};
use super::{
    declaration::{Declaration, Entry},
    problems::{Line, Problems},
};
use crate::{
    Result,
    model::{AccountSettings, AssociationSettings, Field, Name, QosSettings, Slot, UserSettings},
};

const TOP_KEYS: [&str; 6] = [
    "cluster",
    "qos",
    "accounts",
    "partition_defaults",
    "users",
    "preserve_case_user",
];

pub(super) fn parse(text: &str, source: String) -> Result<Declaration> {
    let mut reader = Reader::default();
    let mut declaration = Declaration::default();
    match yaml::parse(text) {
        Ok(document) => reader.document(document, &mut declaration),
        Err((line, cause)) => reader.problems.mistake(line, cause),
    }
    // It looks like a space, so the other problems make no sense without this one.
    let pasted = (1..)
        .zip(text.lines())
        .find(|(_, it)| it.contains('\u{a0}'));
    if let Some((line, _)) = pasted.filter(|_| !reader.problems.is_empty()) {
        reader
            .problems
            .mistake(line, "YAML takes the no-break space here for text");
    }
    reader.problems.into_result(&source)?;
    Ok(Declaration {
        source,
        ..declaration
    })
}

/// The kinds of entry.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Qos,
    Account,
    Coordinator,
    User,
    Partition,
    PartitionDefault,
}

impl Section {
    fn noun(self) -> &'static str {
        match self {
            Self::Qos => "QOS",
            Self::Account => "account",
            Self::Coordinator => "coordinator",
            Self::User => "user",
            Self::Partition | Self::PartitionDefault => "partition",
        }
    }

    /// The keys that are not settings.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Account => &["name", "state", "coordinators"],
            Self::User => &["name", "state", "account", "partitions"],
            Self::PartitionDefault => &[],
            _ => &["name", "state"],
        }
    }

    fn fields(self) -> Vec<Field> {
        let association = AssociationSettings::FIELDS;
        let mut fields = match self {
            Self::Qos => QosSettings::FIELDS.to_vec(),
            Self::Account => [AccountSettings::FIELDS, association].concat(),
            Self::User => [UserSettings::FIELDS, association].concat(),
            Self::Partition | Self::PartitionDefault => association.to_vec(),
            Self::Coordinator => Vec::new(),
        };
        fields.retain(|&field| field != Field::PARENT || self == Self::Account);
        fields
    }
}

#[derive(Default)]
struct Reader {
    problems: Problems,
}

impl Reader {
    fn document(&mut self, document: Node, declaration: &mut Declaration) {
        if matches!(document.shape, Shape::Null) {
            // More likely a failed template or download than a wish for nothing.
            return self.problems.mistake(1, "it is empty");
        }
        for Pair { key, line, value } in self.pairs(document, "the file") {
            match TOP_KEYS.into_iter().find(|it| is_key(&key, it)) {
                Some("cluster") => {
                    declaration.cluster = self.name(value, "cluster").map(|name| (name, line));
                }
                Some("qos") => declaration.qos = self.entries(value, Section::Qos),
                Some("accounts") => declaration.accounts = self.entries(value, Section::Account),
                Some("users") => declaration.users = self.entries(value, Section::User),
                Some("partition_defaults") => declaration.partition_defaults = self.defaults(value),
                Some(key) => {
                    declaration.preserve_case_user = self.choice(value, key, ["false", "true"]);
                }
                None => self.unknown(line, &key, "the file", TOP_KEYS.into_iter()),
            }
        }
    }

    fn defaults(&mut self, node: Node) -> Vec<Entry> {
        let pairs = self.pairs(node, "partition_defaults");
        let read = |pair: Pair| {
            let entry = Entry {
                line: pair.line,
                ..Entry::named(pair.key)
            };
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
                self.problems.mistake(node.line, cause);
                Vec::new()
            }
        };
        let entries: Vec<Entry> = (items.into_iter())
            .filter_map(|item| self.entry(item, section))
            .collect();
        // A user has an entry for each account, so the planner compares their associations.
        if section != Section::User {
            let mut seen = BTreeMap::new();
            for Entry { name, line, .. } in &entries {
                if let Some(first) = seen.insert(name, line) {
                    let cause = format!("{noun} {name} is already on line {first}");
                    self.problems.mistake(*line, cause);
                }
            }
        }
        entries
    }

    /// Reads a mapping with a name, or a bare name.
    fn entry(&mut self, node: Node, section: Section) -> Option<Entry> {
        let (line, noun) = (node.line, section.noun());
        let Shape::Map(pairs) = &node.shape else {
            let name = self.name(node, noun)?;
            return Some(Entry {
                line,
                ..Entry::named(name)
            });
        };
        let name = match pairs.iter().find(|pair| is_key(&pair.key, "name")) {
            Some(pair) => self.name(pair.value.clone(), noun),
            None => {
                self.problems
                    .mistake(line, format!("this {noun} has no `name`"));
                None
            }
        };
        let entry = Entry {
            line,
            ..Entry::named(name.clone().unwrap_or_default())
        };
        let entry = self.fill(entry, node, section);
        name.and(Some(entry))
    }

    fn fill(&mut self, mut entry: Entry, node: Node, section: Section) -> Entry {
        // Cut short, as each of the entry's problems repeats it.
        let owner = format!("{} {:.80}", section.noun(), entry.name);
        let fields = section.fields();
        for pair in self.pairs(node, &owner) {
            match section.keys().iter().find(|it| is_key(&pair.key, it)) {
                Some(&"name") => {}
                Some(&"state") => {
                    entry.is_absent = self.choice(pair.value, "state", ["present", "absent"]);
                }
                Some(&"account") => entry.account = self.name(pair.value, "account"),
                Some(&"partitions") => entry.members = self.entries(pair.value, Section::Partition),
                Some(_) => entry.members = self.entries(pair.value, Section::Coordinator),
                None => match settings::slot_of(&pair.key, &fields) {
                    Some(slot) => {
                        if let Err(cause) = set(&mut entry, slot, &pair) {
                            let cause = format!("{} of {owner}: {cause}", pair.key);
                            self.problems.mistake(pair.line, cause);
                        }
                    }
                    None => {
                        let keys = fields
                            .iter()
                            .map(|it| it.key)
                            .chain(section.keys().to_vec());
                        self.unknown(pair.line, &pair.key, &owner, keys);
                    }
                },
            }
        }
        entry
    }

    fn pairs(&mut self, node: Node, owner: &str) -> Vec<Pair> {
        let written = match node.shape {
            Shape::Map(pairs) => pairs,
            Shape::Null => Vec::new(),
            _ => {
                let cause = format!("{owner} must be a mapping, with lines such as `key: value`");
                self.problems.mistake(node.line, cause);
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
        let mut seen = BTreeMap::new();
        for Pair { key, line, .. } in &pairs {
            if let Some(first) = seen.insert(Name::from(key), line) {
                self.problems
                    .mistake(*line, format!("`{key}` is already on line {first}"));
            }
        }
        pairs
    }

    fn name(&mut self, node: Node, noun: &str) -> Option<Name> {
        match node.shape {
            Shape::Text(name) if !name.trim().is_empty() => Some(name.trim().into()),
            _ => {
                self.problems
                    .mistake(node.line, format!("expected the name of one {noun}"));
                None
            }
        }
    }

    /// Whether the value is the second of two words.
    fn choice(&mut self, node: Node, key: &str, [first, second]: [&str; 2]) -> bool {
        let is = |word| matches!(&node.shape, Shape::Text(it) if it.eq_ignore_ascii_case(word));
        if !is(first) && !is(second) {
            self.problems
                .mistake(node.line, format!("{key} must be {first} or {second}"));
        }
        is(second)
    }

    fn unknown<'a>(
        &mut self,
        line: Line,
        key: &str,
        owner: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) {
        let cure = match settings::nearest(key, known.clone()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if is_key(key, "absent") => "write `state: absent`".to_owned(),
            None => format!("the keys are {}", Vec::from_iter(known).join(", ")),
        };
        self.problems
            .mistake(line, format!("unknown key `{key}` in {owner}; {cure}"));
    }
}

fn set(entry: &mut Entry, slot: Slot, pair: &Pair) -> Result<(), String> {
    entry.lines.insert(slot.field, pair.line);
    for (slot, value) in settings::edits_of(slot, &pair.value)?.0 {
        if entry.edits.0.insert(slot, value).is_some() {
            return Err("another key already sets this".into());
        }
    }
    Ok(())
}
