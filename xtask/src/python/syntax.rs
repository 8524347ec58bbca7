//! Reads single declarations, with each type resolved where it is written.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use syn::{
    Attribute, Expr, FnArg, GenericArgument, Generics, Lit, Pat, PathArguments, ReturnType,
    Signature, Token, TypeParamBound, Visibility, punctuated::Punctuated,
};

use super::{
    api::{Field, Form, Item, Method, Receiver, Type, Variant},
    modules::Modules,
};

/// A place in the source.
#[derive(Clone)]
pub struct Scope<'a> {
    pub modules: &'a Modules,
    /// The name of each type that Python has, by the path of its definition.
    names: &'a BTreeMap<String, String>,
    module: &'a str,
    /// What `Self` and the type parameters stand for.
    parameters: BTreeMap<String, Type>,
}

impl<'a> Scope<'a> {
    pub fn new(modules: &'a Modules, names: &'a BTreeMap<String, String>) -> Self {
        let (module, parameters) = Default::default();
        Self {
            modules,
            names,
            module,
            parameters,
        }
    }

    pub fn at(&self, module: &'a str) -> Self {
        let outermost = Self::new(self.modules, self.names);
        Self {
            module,
            ..outermost
        }
    }

    /// The scope in an `impl` block, if that is for the item at `path`.
    pub fn inside(self, block: &syn::ItemImpl, path: &str) -> Option<Self> {
        let mut scope = self.with(&block.generics, [Type::new("T", [])]);
        scope.parameters.insert("Self".into(), Type::new(path, []));
        (scope.ty(&block.self_ty).name == path).then_some(scope)
    }

    pub fn with(mut self, generics: &Generics, types: impl IntoIterator<Item = Type>) -> Self {
        let names = generics.type_params().map(|name| name.ident.to_string());
        self.parameters.extend(names.zip(types));
        self
    }

    /// Adds what the source says to a listed struct or enum.
    pub fn complete(self, source: &syn::Item, mut item: Item) -> Option<Item> {
        let (attributes, generics, fields, variants) = match source {
            syn::Item::Struct(of) => (&of.attrs, &of.generics, Some(&of.fields), None),
            syn::Item::Enum(of) => (&of.attrs, &of.generics, None, Some(&of.variants)),
            _ => return None,
        };
        let scope = self.with(generics, [Type::new("T", [])]);
        item.docs = docs(attributes);
        item.is_generic = !scope.parameters.is_empty();
        let public = (fields.into_iter().flatten()).filter(|field| is_public(&field.vis));
        item.fields = public.map(|field| scope.field(field)).collect();
        // An unlisted type of the crate stays in Rust, with the fields that hold it.
        (item.fields).retain(|field| !field.ty.mentions(&|name| name.starts_with("slurmrest::")));
        for variant in variants.into_iter().flatten() {
            let name = variant.ident.to_string();
            let word = variant.discriminant.as_ref().and_then(|word| text(&word.1));
            let fields = variant.fields.iter().map(|field| scope.field(field));
            item.variants.push(Variant {
                word: word.unwrap_or_else(|| name.to_snake_case()),
                name,
                docs: docs(&variant.attrs),
                fields: fields.collect(),
            });
        }
        Some(item)
    }

    /// A first parameter named `this` counts as `self`.
    pub fn method(&self, signature: &Signature, attributes: &[Attribute]) -> Method {
        let generics = &signature.generics;
        let bounds = generics
            .type_params()
            .map(|name| self.bounded_by(&name.bounds));
        let scope = self.clone().with(generics, bounds);
        let mut parameters: Vec<_> = (signature.inputs.iter())
            .map(|input| scope.parameter(input))
            .collect();
        let has_receiver = parameters.first().is_some_and(|first| first.name == "this");
        let receiver = has_receiver.then(|| match parameters.remove(0).ty.name.as_str() {
            "&" => Receiver::Borrowed,
            _ => Receiver::Owned,
        });
        Method {
            name: signature.ident.to_string(),
            docs: docs(attributes),
            form: Form::Call,
            receiver,
            parameters,
            output: match &signature.output {
                ReturnType::Default => Type::new("()", []),
                ReturnType::Type(_, output) => scope.ty(output),
            },
            is_async: signature.asyncness.is_some(),
            is_added: false,
        }
    }

    fn field(&self, source: &syn::Field) -> Field {
        Field {
            name: (source.ident.as_ref()).map_or_else(|| "0".into(), ToString::to_string),
            docs: docs(&source.attrs),
            ty: self.ty(&source.ty),
        }
    }

    fn parameter(&self, input: &FnArg) -> Field {
        let (name, ty) = match input {
            FnArg::Receiver(receiver) => ("this".into(), self.ty(&receiver.ty)),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(name) => (name.ident.to_string(), self.ty(&typed.ty)),
                _ => ("value".into(), self.ty(&typed.ty)),
            },
        };
        let docs = String::new();
        Field { name, docs, ty }
    }

    pub fn ty(&self, source: &syn::Type) -> Type {
        match source {
            syn::Type::Path(source) => self.path(&source.path),
            syn::Type::Reference(source) => Type::new("&", [self.ty(&source.elem)]),
            syn::Type::Slice(source) => Type::new("Vec", [self.ty(&source.elem)]),
            syn::Type::Tuple(source) => Type::new("()", source.elems.iter().map(|ty| self.ty(ty))),
            syn::Type::ImplTrait(source) => self.bounded_by(&source.bounds),
            _ => Type::new("an array, a function or a `dyn` type", []),
        }
    }

    fn path(&self, source: &syn::Path) -> Type {
        let steps: Vec<_> = (source.segments.iter())
            .map(|step| step.ident.to_string())
            .collect();
        if let Some(ty) = self.parameters.get(&steps.join("::")) {
            return ty.clone();
        }
        let mut arguments = Vec::new();
        let list = source.segments.last().map(|last| &last.arguments);
        if let Some(PathArguments::AngleBracketed(list)) = list {
            arguments.extend(list.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(argument) => Some(self.ty(argument)),
                GenericArgument::AssocType(argument) => Some(self.ty(&argument.ty)),
                GenericArgument::Constraint(argument) => Some(self.bounded_by(&argument.bounds)),
                _ => None,
            }));
        }
        let path = self.modules.resolve(self.module, &steps);
        match (self.names.get(&path), self.modules.definition(&path)) {
            (None, Some((module, syn::Item::Type(alias)))) => {
                (self.at(module).with(&alias.generics, arguments)).ty(&alias.ty)
            }
            (name, _) => Type::new(name.unwrap_or(&path), arguments),
        }
    }

    /// The type that stands for `impl Trait`.
    fn bounded_by(&self, bounds: &Punctuated<TypeParamBound, Token![+]>) -> Type {
        let Some(TypeParamBound::Trait(bound)) = bounds.first() else {
            return Type::new("a type parameter with no bound beside it", []);
        };
        let bound = self.path(&bound.path);
        match (bound.name.as_str(), &bound.arguments[..]) {
            ("AsRef", [target]) if target.name == "Path" => Type::new("PathBuf", []),
            ("PathOrText", _) => Type::new("PathBuf", []),
            ("Into" | "TryInto" | "AsRef", [target, ..]) => target.clone(),
            ("Display" | "CommandLine", _) => Type::new("String", []),
            ("IntoIterator", _) => Type::new("Vec", bound.arguments),
            _ => bound,
        }
    }
}

pub fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

pub fn docs(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|line| line.path().is_ident("doc"));
    let lines = comments.filter_map(|line| text(&line.meta.require_name_value().ok()?.value));
    let lines: Vec<_> = lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect();
    lines.join("\n")
}

/// A string, or the first of several with `|` between them.
pub fn text(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        Expr::Binary(alternatives) => text(&alternatives.left),
        _ => None,
    }
}
