//! The source's modules, and what a path means in each. It follows `use` as the compiler does.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use syn::{Item, UseTree, Visibility};

use super::macros;

/// Each module by its full path, such as `slurmrest::model::job`.
#[derive(Default)]
pub struct Modules(BTreeMap<String, Module>);

#[derive(Default)]
struct Module {
    items: Vec<Item>,
    bindings: Vec<Binding>,
}

/// A name that a module defines or imports. That of a glob is `*`.
struct Binding {
    name: String,
    imported_from: Option<Vec<String>>,
    is_private: bool,
}

impl Modules {
    /// Reads a module with all those below it, whose files are in `directory`.
    pub fn read(&mut self, path: &str, file: &Path, directory: &Path) -> Result<()> {
        let failure = || format!("cannot read {}", file.display());
        let text = fs::read_to_string(file).with_context(failure)?;
        let items = syn::parse_file(&text).with_context(failure)?.items;
        self.add(path, items, directory)
    }

    pub fn add(&mut self, path: &str, items: Vec<Item>, directory: &Path) -> Result<()> {
        let items = macros::expand(items).with_context(|| format!("in a macro of {path}"))?;
        let mut bindings = Vec::new();
        for item in &items {
            if let Item::Use(import) = item {
                add_imports(&import.tree, Vec::new(), &import.vis, &mut bindings);
            }
            bindings.extend(defined_by(item).map(|(name, visibility)| Binding {
                name: name.to_string(),
                imported_from: None,
                is_private: matches!(visibility, Visibility::Inherited),
            }));
            let Item::Mod(child) = item else { continue };
            let name = child.ident.to_string();
            let (path, directory) = (format!("{path}::{name}"), directory.join(&name));
            let file = directory.with_extension("rs");
            match &child.content {
                Some((_, items)) => self.add(&path, items.clone(), &directory)?,
                // Generated code is long, and holds nothing for Python.
                None if name == "generated" || name.starts_with("v0_0_") => {}
                None if file.exists() => self.read(&path, &file, &directory)?,
                None => self.read(&path, &directory.join("mod.rs"), &directory)?,
            }
        }
        self.0.insert(path.into(), Module { items, bindings });
        Ok(())
    }

    /// Every item, with the path of its module.
    pub fn items(&self) -> impl Iterator<Item = (&str, &Item)> {
        (self.0.iter()).flat_map(|(path, module)| module.items.iter().map(|item| (&**path, item)))
    }

    /// The module and the item at a path that [`Self::resolve`] gave.
    pub fn definition(&self, path: &str) -> Option<(&str, &Item)> {
        let (module, name) = path.rsplit_once("::")?;
        let (path, module) = self.0.get_key_value(module)?;
        let is_meant = |item: &&Item| defined_by(item).is_some_and(|defined| defined.0 == name);
        Some((path, module.items.iter().find(is_meant)?))
    }

    /// Where a path that is written in `module` is defined. It is followed up to a foreign crate.
    pub fn resolve(&self, module: &str, path: &[String]) -> String {
        self.follow(module, path, &[])
    }

    fn follow(&self, module: &str, path: &[String], pending: &[(&str, &str)]) -> String {
        let mut found = module.to_owned();
        for (index, name) in path.iter().enumerate() {
            found = match name.as_str() {
                "self" => found,
                "super" => found.rsplit_once("::").unwrap_or_default().0.into(),
                "crate" => found.split("::").take(1).collect(),
                _ => match self.find(&found, name, module, pending) {
                    Some(found) => found,
                    None if index == 0 => name.clone(),
                    None => format!("{found}::{name}"),
                },
            };
        }
        found
    }

    /// What `name` in `module` means to code in `user`. Imports can form a circle, so `pending`
    /// has the searches that led to this one.
    fn find(
        &self,
        module: &str,
        name: &str,
        user: &str,
        pending: &[(&str, &str)],
    ) -> Option<String> {
        if pending.contains(&(module, name)) {
            return None;
        }
        let pending = &[pending, &[(module, name)]].concat();
        let is_inside = format!("{user}::").starts_with(&format!("{module}::"));
        let bindings = self.0.get(module)?.bindings.iter();
        let visible = bindings.filter(|binding| is_inside || !binding.is_private);
        let named = visible.clone().filter(|binding| binding.name == name);
        // An imported function may have the name of a module.
        if let Some(binding) = named.min_by_key(|binding| binding.imported_from.is_some()) {
            return Some(match &binding.imported_from {
                Some(path) => self.follow(module, path, pending),
                None => format!("{module}::{name}"),
            });
        }
        visible.filter(|glob| glob.name == "*").find_map(|glob| {
            let source = self.follow(module, glob.imported_from.as_ref()?, pending);
            self.find(&source, name, module, pending)
        })
    }
}

fn defined_by(item: &Item) -> Option<(&syn::Ident, &Visibility)> {
    match item {
        Item::Enum(item) => Some((&item.ident, &item.vis)),
        Item::Mod(item) => Some((&item.ident, &item.vis)),
        Item::Struct(item) => Some((&item.ident, &item.vis)),
        Item::Trait(item) => Some((&item.ident, &item.vis)),
        Item::Type(item) => Some((&item.ident, &item.vis)),
        _ => None,
    }
}

fn add_imports(tree: &UseTree, mut path: Vec<String>, vis: &Visibility, to: &mut Vec<Binding>) {
    let name = match tree {
        UseTree::Group(group) => {
            return (group.items.iter()).for_each(|tree| add_imports(tree, path.clone(), vis, to));
        }
        UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return add_imports(&step.tree, path, vis, to);
        }
        UseTree::Glob(_) => "*".into(),
        UseTree::Name(leaf) if leaf.ident == "self" => path.last().cloned().unwrap_or_default(),
        UseTree::Name(syn::UseName {
            ident: name @ ident,
        })
        | UseTree::Rename(syn::UseRename {
            ident,
            rename: name,
            ..
        }) => {
            path.push(ident.to_string());
            name.to_string()
        }
    };
    to.push(Binding {
        name,
        imported_from: Some(path),
        is_private: matches!(vis, Visibility::Inherited),
    });
}
