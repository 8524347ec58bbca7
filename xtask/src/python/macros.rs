//! Reads the items that the crate declares through macros of its own.

use syn::{Attribute, Ident, LitStr, Token, braced, parse::ParseStream, parse_quote};

use super::{
    api::{Field, Item, Type},
    syntax,
};

/// The item that this call declares, if any. `file` is the text around it.
pub fn expand(call: &syn::Macro, file: &str) -> syn::Result<Option<Item>> {
    let name = call.path.get_ident().map(ToString::to_string);
    Ok(Some(match name.as_deref() {
        Some("named_enum") => open_enum(&call.parse_body()?),
        Some("reasons") => call.parse_body_with(reasons)?,
        Some("settings") => call.parse_body_with(|input: ParseStream| settings(input, file))?,
        _ => return Ok(None),
    }))
}

/// An enum of Slurm's words that keeps those it does not know.
fn open_enum(source: &syn::ItemEnum) -> Item {
    let mut item = syntax::of_enum(source);
    item.traits.insert("Open".into());
    item
}

/// Rows of `Variant = "code", Outlook, "sentence";`.
fn reasons(input: ParseStream) -> syn::Result<Item> {
    let mut source: syn::ItemEnum = parse_quote! {
        /// Why a job waits, by Slurm's code. The code of a limit is kept as Slurm sent it.
        enum PendingReason {}
    };
    while !input.is_empty() {
        let mut variant: syn::Variant = input.parse()?;
        input.parse::<Token![,]>()?;
        input.parse::<Ident>()?;
        input.parse::<Token![,]>()?;
        let sentence: LitStr = input.parse()?;
        input.parse::<Token![;]>()?;
        variant.attrs.push(parse_quote!(#[doc = #sentence]));
        source.variants.push(variant);
    }
    let methods: [syn::TraitItemFn; 2] = [
        parse_quote! {
            /// Whether waiting is enough.
            fn outlook(&self) -> Outlook;
        },
        parse_quote! {
            /// What it means, in a sentence.
            fn sentence(&self) -> String;
        },
    ];
    Ok(Item {
        methods: methods.map(|it| syntax::method(&it.sig, &it.attrs)).into(),
        ..open_enum(&source)
    })
}

/// `pub struct Name for Model { key: Kind in part, } and switch`.
fn settings(input: ParseStream, file: &str) -> syn::Result<Item> {
    let docs = syntax::docs(&input.call(Attribute::parse_outer)?);
    input.parse::<Token![pub]>()?;
    input.parse::<Token![struct]>()?;
    let name: Ident = input.parse()?;
    input.parse::<Token![for]>()?;
    let model: Ident = input.parse()?;
    let rows;
    braced!(rows in input);
    while input.parse::<Option<Ident>>()?.is_some() {}

    let mut methods = Vec::new();
    while !rows.is_empty() {
        let key: Ident = rows.parse()?;
        rows.parse::<Token![:]>()?;
        let value = type_of_kind(&rows.parse()?, file)?;
        if rows.parse::<Option<Token![in]>>()?.is_some() {
            rows.parse::<Ident>()?;
        }
        rows.parse::<Token![,]>()?;
        let mut setter = syntax::method(&parse_quote!(fn #key(self) -> Self), &[]);
        setter.docs = format!("The {model}'s `{key}`. `UNLIMITED` clears it.");
        setter.parameters.push(Field {
            name: "change".into(),
            docs: String::new(),
            ty: Type::new("Change", [value]),
        });
        methods.push(setter);
    }
    Ok(Item {
        name: name.to_string(),
        docs,
        methods,
        ..Item::default()
    })
}

/// The right side of the macro's own rule `(@rust Kind) => { Type };`.
fn type_of_kind(kind: &Ident, file: &str) -> syn::Result<Type> {
    let rule = file.split_once(&format!("(@rust {kind}) => {{"));
    let (source, _) = (rule.and_then(|(_, rest)| rest.split_once('}')))
        .ok_or_else(|| syn::Error::new(kind.span(), format!("no rule gives {kind} a type")))?;
    Ok(syntax::ty(&syn::parse_str(source)?))
}
