//! Reads single declarations. The names of types are still as the source spells them.

use heck::ToSnakeCase;
use syn::{
    Attribute, Expr, FnArg, GenericArgument, Lit, Pat, PathArguments, ReturnType, Signature, Token,
    TypeParamBound, Visibility, punctuated::Punctuated,
};

use super::api::{Field, Item, Method, Receiver, Type, Variant};

pub fn of_struct(source: &syn::ItemStruct) -> Item {
    let (public, private): (Vec<_>, _) = source.fields.iter().partition(|it| is_public(&it.vis));
    Item {
        fields: public.into_iter().map(field).collect(),
        private_fields: private.into_iter().map(|it| field(it).name).collect(),
        ..item(&source.ident, &source.attrs, &source.generics)
    }
}

pub fn of_enum(source: &syn::ItemEnum) -> Item {
    let variants = source.variants.iter().map(|variant| {
        let name = variant.ident.to_string();
        let word = variant.discriminant.as_ref().and_then(|it| text(&it.1));
        Variant {
            word: word.unwrap_or_else(|| name.to_snake_case()),
            name,
            docs: docs(&variant.attrs),
            fields: variant.fields.iter().map(field).collect(),
        }
    });
    Item {
        variants: variants.collect(),
        ..item(&source.ident, &source.attrs, &source.generics)
    }
}

/// A first parameter named `this` counts as `self`.
pub fn method(signature: &Signature, attributes: &[Attribute]) -> Method {
    let mut parameters: Vec<_> = (signature.inputs.iter())
        .map(|input| parameter(input, &signature.generics))
        .collect();
    let has_receiver = parameters.first().is_some_and(|it| it.name == "this");
    let receiver = has_receiver.then(|| match parameters.remove(0).ty.name.as_str() {
        "&" => Receiver::Borrowed,
        _ => Receiver::Owned,
    });
    Method {
        name: signature.ident.to_string(),
        docs: docs(attributes),
        receiver,
        parameters,
        output: match &signature.output {
            ReturnType::Default => Type::new("()", []),
            ReturnType::Type(_, output) => ty(output),
        },
        is_async: signature.asyncness.is_some(),
        is_added: false,
    }
}

pub fn ty(source: &syn::Type) -> Type {
    match source {
        syn::Type::Path(source) => path(&source.path),
        syn::Type::Reference(source) => Type::new("&", [ty(&source.elem)]),
        syn::Type::Slice(source) => Type::new("Vec", [ty(&source.elem)]),
        syn::Type::Tuple(source) => Type::new("()", source.elems.iter().map(ty)),
        syn::Type::ImplTrait(source) => bounded_by(&source.bounds),
        _ => Type::new("?", []),
    }
}

pub fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

pub fn docs(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|it| it.path().is_ident("doc"));
    let lines = comments.filter_map(|it| text(&it.meta.require_name_value().ok()?.value));
    let lines: Vec<_> = lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect();
    lines.join("\n")
}

fn item(name: &syn::Ident, attributes: &[Attribute], generics: &syn::Generics) -> Item {
    let derives = attributes.iter().filter(|it| it.path().is_ident("derive"));
    let lists =
        derives.flat_map(|it| it.parse_args_with(Punctuated::<_, Token![,]>::parse_terminated));
    Item {
        name: name.to_string(),
        docs: docs(attributes),
        is_generic: generics.type_params().next().is_some(),
        traits: lists.flatten().map(|it| path(&it).name).collect(),
        ..Item::default()
    }
}

fn field(source: &syn::Field) -> Field {
    Field {
        name: (source.ident.as_ref()).map_or_else(|| "0".into(), ToString::to_string),
        docs: docs(&source.attrs),
        ty: ty(&source.ty),
    }
}

fn parameter(input: &FnArg, generics: &syn::Generics) -> Field {
    let (name, declared) = match input {
        FnArg::Receiver(receiver) => ("this".into(), ty(&receiver.ty)),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(name) => (name.ident.to_string(), ty(&typed.ty)),
            _ => ("value".into(), ty(&typed.ty)),
        },
    };
    let generic = generics.type_params().find(|it| it.ident == declared.name);
    Field {
        name,
        docs: String::new(),
        ty: generic.map_or(declared, |it| bounded_by(&it.bounds)),
    }
}

/// A string, or the first of several with `|` between them.
fn text(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        Expr::Binary(alternatives) => text(&alternatives.left),
        _ => None,
    }
}

fn path(source: &syn::Path) -> Type {
    let Some(last) = source.segments.last() else {
        return Type::new("?", []);
    };
    let mut arguments = Vec::new();
    if let PathArguments::AngleBracketed(list) = &last.arguments {
        arguments.extend(list.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(argument) => Some(ty(argument)),
            GenericArgument::AssocType(argument) => Some(ty(&argument.ty)),
            GenericArgument::Constraint(argument) => Some(bounded_by(&argument.bounds)),
            _ => None,
        }));
    }
    Type::new(&last.ident.to_string(), arguments)
}

/// The type that stands for `impl Trait`.
fn bounded_by(bounds: &Punctuated<TypeParamBound, Token![+]>) -> Type {
    let Some(TypeParamBound::Trait(bound)) = bounds.first() else {
        return Type::new("?", []);
    };
    let bound = path(&bound.path);
    match (bound.name.as_str(), &bound.arguments[..]) {
        ("Into", [target]) => target.clone(),
        ("AsRef", [target]) if target.name == "Path" => Type::new("PathBuf", []),
        ("Display", []) => Type::new("String", []),
        ("IntoIterator", _) => Type::new("Vec", bound.arguments),
        _ => bound,
    }
}
