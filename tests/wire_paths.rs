//! A misspelt path in a `record!` table reads as an absent field, so each is checked against the
//! specifications in `openapi/`.

mod support;

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

/// Paths that slurmrestd sends although no specification has them in that place. Each must occur in
/// a recorded reply.
const UNDOCUMENTED: &[&str] = &[
    // v0.0.37 spells this key with spaces.
    "min nodes per job",
    // Where a step's extreme was measured.
    "node",
    // An exit status is a wrapped number in v0.0.39, and an object of other keys elsewhere.
    "number",
    "set",
    // The task that had a step's extreme.
    "task",
];

#[test]
fn every_path_of_a_record_is_in_some_version() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let versions: Vec<_> = fs::read_dir(root.join("openapi"))
        .unwrap()
        .map(|file| {
            objects_in(&serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
        })
        .collect();
    let records: Vec<_> = (support::sources(&root.join("src/dialect")).iter())
        .flat_map(|source| records_in(source))
        .collect();
    assert!(records.len() > 30);

    let mut missing = BTreeSet::new();
    for paths in &records {
        // In each version, the record describes the objects that have most of its paths.
        let mut unmatched = paths.clone();
        for objects in &versions {
            let shared = |object: &BTreeSet<String>| paths.intersection(object).count();
            let most = objects.iter().map(shared).max().unwrap();
            for object in objects.iter().filter(|object| shared(object) == most) {
                unmatched.retain(|path| !object.contains(path));
            }
        }
        missing.extend(unmatched);
    }
    assert_eq!(Vec::from_iter(missing), UNDOCUMENTED);
}

#[test]
fn every_undocumented_path_is_in_some_reply() {
    fn occurs(value: &Value, pointer: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| occurs(item, pointer)),
            Value::Object(fields) => {
                value.pointer(pointer).is_some()
                    || fields.values().any(|field| occurs(field, pointer))
            }
            _ => false,
        }
    }
    let replies: Vec<Value> = (support::pairs().flat_map(|pair| pair.exchanges()))
        .filter_map(|exchange| serde_json::from_slice(&exchange.body).ok())
        .collect();
    for path in UNDOCUMENTED {
        let pointer = format!("/{}", path.replace('.', "/"));
        assert!(
            replies.iter().any(|reply| occurs(reply, &pointer)),
            "{path}"
        );
    }
}

/// The paths of each `record!` in a source file.
fn records_in(source: &str) -> Vec<BTreeSet<String>> {
    let tables = source.split("\nrecord! {").skip(1);
    let paths_of = |table: &str| {
        let lines = table.lines().take_while(|&line| line != "}");
        let fields = lines.filter(|line| !line.trim_start().starts_with("//"));
        let quoted = fields.flat_map(|line| line.split('"').skip(1).step_by(2));
        quoted.map(str::to_owned).collect()
    };
    tables.map(paths_of).collect()
}

/// The dotted paths below each object that a specification describes.
fn objects_in(spec: &Value) -> Vec<BTreeSet<String>> {
    let mut objects = Vec::new();
    let mut unvisited = vec![spec];
    while let Some(value) = unvisited.pop() {
        if value["properties"].is_object() {
            objects.push(paths_below(spec, value));
        }
        unvisited.extend(
            value
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.values()),
        );
    }
    objects
}

fn paths_below(spec: &Value, schema: &Value) -> BTreeSet<String> {
    let target = schema["$ref"]
        .as_str()
        .and_then(|reference| spec.pointer(&reference[1..]));
    let mut paths = BTreeSet::new();
    for (name, child) in target.unwrap_or(schema)["properties"]
        .as_object()
        .into_iter()
        .flatten()
    {
        paths.extend(
            paths_below(spec, child)
                .iter()
                .map(|rest| format!("{name}.{rest}")),
        );
        paths.insert(name.clone());
    }
    paths
}
