//! Finds the crate's public items, and their methods wherever those are written.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use heck::ToUpperCamelCase;
use syn::{ImplItem, UseTree, parse_quote};

use super::{
    api::{Api, Item, Method, Type},
    choices::{self, Role},
    docstrings, macros,
    syntax::{self, is_public},
};
use crate::root;

pub fn api() -> Result<Api> {
    let source = root().join("src");
    let mut items = exports(&source.join("lib.rs"))?;
    let mut files = Vec::new();
    for declaration in parse(&source.join("lib.rs"))?.0 {
        let syn::Item::Mod(declaration) = declaration else {
            continue;
        };
        let module = declaration.ident.to_string();
        let stays_in_rust = ["blocking", "typed", "v0_0_"].map(|it| module.starts_with(it));
        let file = module_file(&source, &module).filter(|_| !stays_in_rust.contains(&true));
        let Some(file) = file else { continue };
        if is_public(&declaration.vis) {
            items.extend(exports(&file)?.into_iter().map(|item| Item {
                module: module.clone(),
                ..item
            }));
        }
        files.extend(tree(file)?.into_iter().map(|file| (module.clone(), file)));
    }
    items.sort_by_key(Item::path);

    let names = Names(
        items
            .iter()
            .map(|it| (it.name.clone(), it.path()))
            .collect(),
    );
    for (module, file) in &files {
        add_impls(&mut items, &names, module, file)?;
    }
    add_binding_methods(&mut items, &names)?;
    for item in &mut items {
        finish(item, &names);
    }
    Ok(Api { items })
}

/// The name and the path of each public item.
struct Names(Vec<(String, String)>);

impl Names {
    /// The path of what `name` means in `module`: its own item, the model's, or any other.
    fn resolve(&self, name: &str, module: &str) -> Option<&String> {
        let paths = self.0.iter().filter(|it| it.0 == name).map(|it| &it.1);
        paths.min_by_key(|path| (!is_in(path, module), !is_in(path, "model")))
    }

    fn qualify(&self, ty: &mut Type, module: &str, own: &str) {
        match ty.name.as_str() {
            "Self" => ty.name = own.into(),
            "Interned" => ty.name = "String".into(),
            name => ty.name = self.resolve(name, module).unwrap_or(&ty.name).clone(),
        }
        for argument in &mut ty.arguments {
            self.qualify(argument, module, own);
        }
    }

    fn qualify_method(&self, method: &mut Method, module: &str, own: &str) {
        let parameters = method.parameters.iter_mut().map(|it| &mut it.ty);
        for ty in parameters.chain([&mut method.output]) {
            self.qualify(ty, module, own);
        }
    }
}

fn is_in(path: &str, module: &str) -> bool {
    path.split_once("::").is_some_and(|it| it.0 == module)
}

/// The public structs and enums that a file defines or exports from its children.
fn exports(file: &Path) -> Result<Vec<Item>> {
    let (declarations, text) = parse(file)?;
    let mut items = Vec::new();
    for declaration in declarations {
        let defined = match declaration {
            syn::Item::Struct(it) if is_public(&it.vis) => Some(syntax::of_struct(&it)),
            syn::Item::Enum(it) if is_public(&it.vis) => Some(syntax::of_enum(&it)),
            syn::Item::Macro(it) => macros::expand(&it.mac, &text)
                .with_context(|| format!("cannot read a macro in {}", file.display()))?,
            syn::Item::Use(it) if is_public(&it.vis) => {
                if let Some((module, names)) = imported_from(file, it.tree) {
                    let named = exports(&module)?.into_iter();
                    items.extend(named.filter(|item| is_named(&names, &item.name)));
                }
                None
            }
            _ => None,
        };
        items.extend(defined.map(|item| Item {
            file: file.into(),
            ..item
        }));
    }
    Ok(items)
}

/// The file of `child` in `use child::names`, or of `module` in `use crate::module::names`.
fn imported_from(file: &Path, tree: UseTree) -> Option<(PathBuf, UseTree)> {
    match tree {
        UseTree::Path(path) if path.ident == "crate" => {
            imported_from(&root().join("src/lib.rs"), *path.tree)
        }
        UseTree::Path(path) => Some((child_file(file, &path.ident)?, *path.tree)),
        _ => None,
    }
}

fn is_named(tree: &UseTree, name: &str) -> bool {
    match tree {
        UseTree::Glob(_) => true,
        UseTree::Name(it) => it.ident == name,
        UseTree::Group(group) => group.items.iter().any(|tree| is_named(tree, name)),
        UseTree::Path(_) | UseTree::Rename(_) => false,
    }
}

fn add_impls(items: &mut [Item], names: &Names, module: &str, file: &Path) -> Result<()> {
    let (declarations, _) = parse(file)?;
    let is_local = |name: &str| {
        declarations.iter().any(|declaration| match declaration {
            syn::Item::Struct(it) => it.ident == name,
            syn::Item::Enum(it) => it.ident == name,
            _ => false,
        })
    };
    // Private types share names with public ones. Only the items of the root and of the model have
    // methods in other modules.
    let is_meant = |item: &Item, name: &str| {
        let is_near = [module, "", "model"].contains(&item.module.as_str());
        names.resolve(name, module) == Some(&item.path())
            && (item.file == file || is_near && !is_local(name))
    };
    for declaration in &declarations {
        let block = match declaration {
            syn::Item::Impl(block) => block.clone(),
            syn::Item::Macro(it) if it.mac.path.is_ident("serde_as_text") => {
                let name = &it.mac.tokens;
                parse_quote!(impl Serialize for #name {})
            }
            _ => continue,
        };
        let name = syntax::ty(&block.self_ty).name;
        let Some(item) = items
            .iter_mut()
            .find(|it| it.name == name && is_meant(it, &name))
        else {
            continue;
        };
        let implemented = block.trait_.as_ref().and_then(|it| it.1.segments.last());
        item.traits
            .extend(implemented.map(|it| it.ident.to_string()));
        for member in &block.items {
            if let ImplItem::Fn(function) = member
                && is_public(&function.vis)
            {
                let mut method = syntax::method(&function.sig, &function.attrs);
                names.qualify_method(&mut method, module, &item.path());
                item.methods.push(method);
            }
        }
    }
    Ok(())
}

/// Each module of `python/src/methods.rs` adds to the item that it is named after.
fn add_binding_methods(items: &mut [Item], names: &Names) -> Result<()> {
    for declaration in parse(&root().join("python/src/methods.rs"))?.0 {
        let syn::Item::Mod(module) = declaration else {
            continue;
        };
        let name = module.ident.to_string().to_upper_camel_case();
        let item = (items.iter_mut().find(|item| item.name == name))
            .with_context(|| format!("methods.rs extends {name}, which the crate lacks"))?;
        for member in module.content.into_iter().flat_map(|it| it.1) {
            let syn::Item::Fn(function) = member else {
                continue;
            };
            let mut method = syntax::method(&function.sig, &function.attrs);
            method.is_added = true;
            names.qualify_method(&mut method, &item.module, &item.path());
            if let Some(replaced) = item.methods.iter_mut().find(|it| it.name == method.name) {
                method.docs = docstrings::extend(&replaced.docs, &method.docs);
                *replaced = method;
            } else {
                item.methods.push(method);
            }
        }
    }
    Ok(())
}

/// Resolves the remaining names, and drops the methods that Python lacks.
fn finish(item: &mut Item, names: &Names) {
    let path = item.path();
    let of_variants = item.variants.iter_mut().flat_map(|it| &mut it.fields);
    for field in item.fields.iter_mut().chain(of_variants) {
        names.qualify(&mut field.ty, &item.module, &path);
    }
    for method in &mut item.methods {
        names.qualify_method(method, &item.module, &path);
    }
    // In Python, such an enum is its own string.
    if item.method("as_str").is_some() {
        item.traits.insert("Open".into());
    }
    let role = item.role();
    item.methods.retain(|Method { name, .. }| {
        let is_built_in = name == "as_str" || name == "new" && role == Role::Dataclass;
        role != Role::Absent && !is_built_in && !choices::is_left_out(&format!("{path}::{name}"))
    });
}

/// A module's file, and those of all modules below it.
fn tree(file: PathBuf) -> Result<Vec<PathBuf>> {
    let mut files = vec![file.clone()];
    for declaration in parse(&file)?.0 {
        if let syn::Item::Mod(module) = declaration
            && let Some(child) = child_file(&file, &module.ident)
        {
            files.extend(tree(child)?);
        }
    }
    Ok(files)
}

fn child_file(parent: &Path, name: &syn::Ident) -> Option<PathBuf> {
    let has_children = parent.ends_with("mod.rs") || parent.ends_with("lib.rs");
    module_file(parent.parent().filter(|_| has_children)?, &name.to_string())
}

fn module_file(directory: &Path, name: &str) -> Option<PathBuf> {
    let candidates = [format!("{name}.rs"), format!("{name}/mod.rs")];
    let mut candidates = candidates.into_iter().map(|it| directory.join(it));
    candidates.find(|file| file.exists())
}

fn parse(file: &Path) -> Result<(Vec<syn::Item>, String)> {
    let failure = || format!("cannot read {}", file.display());
    let text = fs::read_to_string(file).with_context(failure)?;
    Ok((syn::parse_file(&text).with_context(failure)?.items, text))
}
