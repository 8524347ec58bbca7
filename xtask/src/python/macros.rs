//! Writes out the items that the crate declares through macros of its own.

use std::collections::BTreeMap;

use syn::{
    Attribute, Ident, Item, LitStr, Token, braced, buffer::Cursor, parenthesized,
    parse::ParseStream, parse_quote,
};

/// The items of a module, with what each known macro declares in place of its call.
pub fn expand(items: Vec<Item>) -> syn::Result<Vec<Item>> {
    let mut kinds = BTreeMap::new();
    let mut expanded = Vec::new();
    for item in items {
        let Item::Macro(syn::ItemMacro { ident, mac, .. }) = item else {
            expanded.push(item);
            continue;
        };
        if ident.is_some_and(|defined| defined == "settings") {
            kinds = mac.parse_body_with(types_of_kinds)?;
        } else if mac.path.is_ident("named_enum") {
            expanded.push(mac.parse_body()?);
        } else if mac.path.is_ident("reasons") {
            expanded.extend(mac.parse_body_with(reasons)?.items);
        } else if mac.path.is_ident("settings") {
            let settings = |input: ParseStream| settings(input, &kinds);
            expanded.extend(mac.parse_body_with(settings)?.items);
        }
    }
    Ok(expanded)
}

/// Rows of `Variant = "code", Outlook, "sentence";`.
fn reasons(input: ParseStream) -> syn::Result<syn::File> {
    let mut variants = Vec::<syn::Variant>::new();
    while !input.is_empty() {
        let variant: syn::Variant = input.parse()?;
        input.parse::<Token![,]>()?;
        input.parse::<Ident>()?;
        input.parse::<Token![,]>()?;
        let sentence: LitStr = input.parse()?;
        input.parse::<Token![;]>()?;
        variants.push(parse_quote!(#[doc = #sentence] #variant));
    }
    Ok(parse_quote! {
        /// Why a job waits, by Slurm's code. The code of a limit is kept as Slurm sent it.
        pub enum PendingReason { #(#variants),* }

        impl PendingReason {
            /// Whether waiting is enough.
            pub fn outlook(&self) -> Outlook {}
            /// What it means, in a sentence.
            pub fn sentence(&self) -> String {}
        }
    })
}

/// `pub struct Name for Model { key: Kind in part, } and switch`.
fn settings(input: ParseStream, kinds: &BTreeMap<Ident, syn::Type>) -> syn::Result<syn::File> {
    let attributes = input.call(Attribute::parse_outer)?;
    input.parse::<Token![pub]>()?;
    input.parse::<Token![struct]>()?;
    let name: Ident = input.parse()?;
    input.parse::<Token![for]>()?;
    let model: Ident = input.parse()?;
    let rows;
    braced!(rows in input);
    skip(input)?;

    let mut setters = Vec::<syn::ImplItem>::new();
    while !rows.is_empty() {
        let key: Ident = rows.parse()?;
        rows.parse::<Token![:]>()?;
        let kind: Ident = rows.parse()?;
        let value = (kinds.get(&kind))
            .ok_or_else(|| rows.error(format!("no rule `(@rust {kind})` gives {key} a type")))?;
        if rows.parse::<Option<Token![in]>>()?.is_some() {
            rows.parse::<Ident>()?;
        }
        rows.parse::<Token![,]>()?;
        let docs = format!("The {model}'s `{key}`. `UNLIMITED` clears it.");
        setters.push(
            parse_quote!(#[doc = #docs] pub fn #key(self, change: Change<#value>) -> Self {}),
        );
    }
    Ok(parse_quote!(#(#attributes)* pub struct #name; impl #name { #(#setters)* }))
}

/// The rules `(@rust Kind) => { Type };` in the definition of `settings!`.
fn types_of_kinds(rules: ParseStream) -> syn::Result<BTreeMap<Ident, syn::Type>> {
    let mut kinds = BTreeMap::new();
    while !rules.is_empty() {
        let (pattern, body);
        parenthesized!(pattern in rules);
        rules.parse::<Token![=>]>()?;
        braced!(body in rules);
        rules.parse::<Option<Token![;]>>()?;
        if pattern.parse::<Token![@]>().is_ok() && pattern.parse::<Ident>()? == "rust" {
            kinds.insert(pattern.parse()?, body.parse()?);
        }
        skip(&pattern).and(skip(&body))?;
    }
    Ok(kinds)
}

fn skip(rest: ParseStream) -> syn::Result<()> {
    rest.step(|_| Ok(((), Cursor::empty())))
}
