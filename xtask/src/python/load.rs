//! Finds each listed type in the source, and its methods wherever those are written.

use anyhow::{Context, Result, ensure};
use heck::ToSnakeCase;
use syn::{ImplItem, parse_quote};

use super::{
    api::{Api, Form, Item, Method, Role},
    choices::{CONVERTED, FOREIGN},
    docstrings,
    modules::Modules,
    surface,
    syntax::{self, Scope},
};

/// `modules` has the crate as `slurmrest`, and the package's native half as `binding`.
pub fn api(modules: &Modules, list: &str) -> Result<Api> {
    let entries = surface::parse(list)?;
    let resolve = |path: &str| {
        let steps: Vec<_> = path.split("::").map(String::from).collect();
        modules.resolve("", &steps)
    };
    let converted = CONVERTED.iter().flat_map(|row| row.0.split(' '));
    let converted = converted.filter(|name| name.contains("::"));
    let ours = (entries.iter().map(|entry| entry.0.path())).chain(converted.map(String::from));
    let ours = ours.map(|path| (resolve(&format!("slurmrest::{path}")), path));
    let foreign = (FOREIGN.split_whitespace())
        .map(|path| (resolve(path), path.rsplit("::").take(1).collect()));
    let names = &ours.chain(foreign).collect();
    let scope = Scope::new(modules, names);

    let items = entries.into_iter().map(|(item, methods)| {
        let path = item.path();
        let definition = modules.definition(&resolve(&format!("slurmrest::{path}")));
        let found = definition.and_then(|(module, source)| scope.at(module).complete(source, item));
        let missing = |what| format!("found no public {what}; correct it, or take it off the list");
        let mut item = found.with_context(|| missing(format!("struct or enum {path}")))?;
        let is_words = matches!(item.role, Role::Words | Role::OpenWords);
        ensure!(
            !is_words || !item.variants.is_empty(),
            "{path} is no enum, so it has no words"
        );
        let written = methods_of(&scope, &item);
        for (name, form) in methods {
            let method = choose(&written, &name, form);
            let method = method.with_context(|| missing(format!("method {path}::{name}")))?;
            item.methods.push(method);
        }
        Ok(item)
    });
    let items = items.collect::<Result<_>>()?;
    Ok(Api { items })
}

/// The public methods of the crate, and those in the item's module of `python/src/methods.rs`.
fn methods_of(scope: &Scope, item: &Item) -> Vec<Method> {
    let added_in = format!("binding::methods::{}", item.name.to_snake_case());
    let path = item.path();
    let mut methods = Vec::new();
    // The compiler checks that a type has the trait of one that is listed.
    let of_traits = parse_quote! {
        impl Self {
            pub fn default() -> Self {}
            /// Reads it from its text.
            pub fn from_str(text: &str) -> Result<Self> {}
            /// Its text for a person.
            pub fn to_string(&self) -> String {}
        }
    };
    for (module, source) in scope.modules.items().chain([("slurmrest", &of_traits)]) {
        match source {
            syn::Item::Fn(function) if module == added_in => methods.push(Method {
                is_added: true,
                ..scope.at(module).method(&function.sig, &function.attrs)
            }),
            syn::Item::Impl(block) if block.trait_.is_none() => {
                let Some(scope) = scope.at(module).inside(block, &path) else {
                    continue;
                };
                methods.extend(block.items.iter().filter_map(|member| match member {
                    ImplItem::Fn(function) if syntax::is_public(&function.vis) => {
                        Some(scope.method(&function.sig, &function.attrs))
                    }
                    _ => None,
                }));
            }
            _ => {}
        }
    }
    methods
}

/// An added method replaces the crate's, and adds to its docs.
fn choose(written: &[Method], name: &str, form: Form) -> Option<Method> {
    let [added, original] = [true, false].map(|is_added| {
        (written.iter()).find(|method| method.name == name && method.is_added == is_added)
    });
    let [more, docs] = [added, original].map(|method| method.map_or("", |method| &method.docs));
    Some(Method {
        form,
        docs: docstrings::extend(docs, more),
        ..added.or(original)?.clone()
    })
}
