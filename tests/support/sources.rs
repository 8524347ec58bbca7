//! The project's own source, for tests of its rules.

use std::{fs, path::Path};

use syn::{ImplItem, Item, Type, Visibility};

/// The text of every Rust file below a folder.
pub fn sources(folder: &Path) -> Vec<String> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            texts.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            texts.push(fs::read_to_string(path).unwrap());
        }
    }
    texts
}

/// The public methods in `impl Client` that take `self`, whether they are async or not.
pub fn methods_of_client(source: &str) -> Vec<String> {
    let is_client = |ty: &Type| matches!(ty, Type::Path(ty) if ty.path.is_ident("Client"));
    let items = syn::parse_file(source).unwrap().items.into_iter();
    let members = items.flat_map(|item| match item {
        Item::Impl(block) if is_client(&block.self_ty) => block.items,
        _ => Vec::new(),
    });
    let name = |member| match member {
        ImplItem::Fn(method) if matches!(method.vis, Visibility::Public(_)) => {
            (method.sig.receiver()).map(|_| method.sig.ident.to_string())
        }
        _ => None,
    };
    members.filter_map(name).collect()
}
