//! The scenario must make every call that `Client` has.

use std::{collections::BTreeSet, path::Path};

use proc_macro2::{TokenStream, TokenTree};

use crate::common;

/// The scenario keeps these names for clients, so that `job.cancel()` is not taken for our call.
const CLIENT_NAMES: [&str; 2] = ["slurm", "root"];

#[test]
fn the_scenario_makes_every_call() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = common::sources(&root.join("src"));
    // The blocking client has the same name, and forwards to this one.
    let blocking = common::sources(&root.join("src/blocking"));
    sources.retain(|source| source.contains("impl Client") && !blocking.contains(source));
    sources.retain(|source| !source.starts_with("// @generated"));
    let offered = BTreeSet::from_iter(
        sources
            .iter()
            .flat_map(|source| common::methods_of_client(source)),
    );
    assert!(
        offered.contains("history") && offered.contains("cancel"),
        "{offered:?}"
    );

    let mut made = BTreeSet::new();
    let folders = ["tests/behaviour", "tests/conformance/scenario"];
    for source in folders
        .iter()
        .flat_map(|folder| common::sources(&root.join(folder)))
    {
        collect_calls(source.parse().unwrap(), &mut made);
    }
    let missing = Vec::from_iter(offered.difference(&made));
    assert!(
        missing.is_empty(),
        "the scenario never calls {missing:?} on {CLIENT_NAMES:?}"
    );
}

/// It reads tokens, and so sees into macros, but not into comments or texts.
fn collect_calls(tokens: TokenStream, calls: &mut BTreeSet<String>) {
    use TokenTree::{Group, Ident, Punct};

    let tokens = Vec::from_iter(tokens);
    for window in tokens.windows(4) {
        if let [Ident(receiver), Punct(dot), Ident(method), Group(_)] = window
            && dot.as_char() == '.'
            && CLIENT_NAMES.iter().any(|name| receiver == name)
        {
            calls.insert(method.to_string());
        }
    }
    for token in tokens {
        if let Group(group) = token {
            collect_calls(group.stream(), calls);
        }
    }
}
