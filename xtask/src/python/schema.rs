//! Prints `python/slurmrest/_schemas.json`: the JSON Schema of what serde writes for each record.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use heck::ToSnakeCase;
use serde_json::{Map, Value, json};
use syn::{Attribute, Fields, Meta, Token, punctuated::Punctuated};

use super::{
    HEADER,
    api::{Api, Role, Type},
    docstrings,
    modules::Modules,
    syntax::{self, Scope},
};

/// The types whose `Serialize` is written by hand, and gives their text.
const TEXTS: &str = "ApiVersion ArrayTasks Enforcement Hostlist JobId Release Unchecked";
/// The attributes of serde that do not change what it writes, or that are followed here.
const UNDERSTOOD: &str = "alias content default deny_unknown_fields deserialize_with flatten from \
    into rename rename_all skip skip_serializing_if tag transparent try_from untagged with";

struct Schemas<'a> {
    scope: Scope<'a>,
    /// The name of each listed type, such as `model.Job`, by the path of its definition.
    names: BTreeMap<String, String>,
    definitions: BTreeMap<String, Value>,
}

/// The keys and values in `#[serde(...)]`.
struct Options(BTreeMap<String, String>);

pub fn file(modules: &Modules, api: &Api) -> Result<String> {
    let no_names = BTreeMap::new();
    let mut schemas = Schemas {
        scope: Scope::new(modules, &no_names),
        names: BTreeMap::new(),
        definitions: BTreeMap::new(),
    };
    let mut records = Vec::new();
    for item in &api.items {
        let steps = format!("slurmrest::{}", item.path());
        let path = modules.resolve("", &Vec::from_iter(steps.split("::").map(String::from)));
        records.extend((item.role == Role::Record).then(|| Type::new(&path, [])));
        let name = format!("{}.{}", item.module, item.name);
        schemas.names.insert(path, name);
    }
    for record in &records {
        schemas.define(record)?;
    }
    // With a line for each, changes to different types do not conflict.
    let lines = (schemas.definitions.iter()).map(|(name, schema)| format!("{name:?}: {schema}"));
    Ok(format!(
        "{{\"$comment\": {HEADER:?}, \"$defs\": {{\n{}\n}}}}\n",
        Vec::from_iter(lines).join(",\n")
    ))
}

impl Schemas<'_> {
    /// The schema of a field: a reference for an object, and else the schema itself.
    fn of(&mut self, ty: &Type) -> Result<Value> {
        if self.definitions.contains_key(&self.name(ty)) {
            return Ok(self.reference(ty));
        }
        let is_listed_struct = self.names.contains_key(&ty.name)
            && matches!(self.source(ty), Ok((_, syn::Item::Struct(_))));
        if is_listed_struct && ty.arguments.is_empty() {
            self.define(ty)?;
            return Ok(self.reference(ty));
        }
        self.shape(ty)
    }

    fn define(&mut self, ty: &Type) -> Result<()> {
        // A type may hold itself.
        self.definitions.insert(self.name(ty), Value::Null);
        let mut schema = self.shape(ty).with_context(|| format!("in {}", ty.name))?;
        schema["title"] = short_name(ty).into();
        if let (_, syn::Item::Struct(source)) = self.source(ty)? {
            schema = described(schema, &source.attrs);
        }
        self.definitions.insert(self.name(ty), schema);
        Ok(())
    }

    fn name(&self, ty: &Type) -> String {
        self.names.get(&ty.name).unwrap_or(&ty.name).clone()
    }

    fn reference(&self, ty: &Type) -> Value {
        json!({"$ref": format!("#/$defs/{}", self.name(ty))})
    }

    fn shape(&mut self, ty: &Type) -> Result<Value> {
        let integer = json!({"type": "integer"});
        Ok(match (short_name(ty), &ty.arguments[..]) {
            ("bool", _) => json!({"type": "boolean"}),
            ("u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64", _) => integer,
            ("f64", _) => json!({"type": "number"}),
            ("char" | "str" | "String" | "PathBuf", _) => json!({"type": "string"}),
            (name, _) if TEXTS.split(' ').any(|text| text == name) => json!({"type": "string"}),
            ("&" | "Arc" | "Box", [inner]) => self.of(inner)?,
            ("Option", [inner]) => json!({"anyOf": [self.of(inner)?, {"type": "null"}]}),
            ("Limit", [inner]) => json!({"anyOf": [self.of(inner)?, {"const": "unlimited"}]}),
            ("Vec" | "BTreeSet", [item]) => json!({"type": "array", "items": self.of(item)?}),
            ("BTreeMap" | "Map", [_, value]) => map_of(self.of(value)?),
            ("()", items) => {
                let items: Result<Vec<_>> = items.iter().map(|item| self.of(item)).collect();
                json!({"type": "array", "prefixItems": items?, "items": false})
            }
            ("Value", _) if ty.name.starts_with("serde_json") => json!({}),
            ("Duration", _) => object([("secs", integer.clone()), ("nanos", integer)]),
            ("Timestamp", _) => json!({"type": "string", "format": "date-time"}),
            ("TimeSpan", _) => json!({"type": "number", "description": "Seconds."}),
            ("Memory", _) => json!({"type": "integer", "description": "Bytes."}),
            ("Tres", _) => map_of(integer),
            ("Item", _) => map_of(json!({})),
            ("JobSpec", _) => {
                let stored = "slurmrest::model::job::stored_spec::StoredSpec";
                self.derived(&Type::new(stored, []))?
            }
            ("Plan", _) => {
                let changed = object([("changed", json!({"type": "boolean"}))]);
                merged(self.derived(ty)?, &changed)?
            }
            _ => {
                self.require_derive(ty)?;
                self.derived(ty)?
            }
        })
    }

    fn require_derive(&self, ty: &Type) -> Result<()> {
        let (attributes, are_words) = match self.source(ty)?.1 {
            syn::Item::Struct(source) => (&source.attrs, false),
            syn::Item::Enum(source) => (&source.attrs, is_slurms_words(source)),
            _ => return Err(unknown(ty)),
        };
        let mut derived = entries(attributes, "derive")?.into_iter();
        let is_derived = derived.any(|entry| last_word(&entry) == "Serialize");
        (is_derived || are_words)
            .then_some(())
            .ok_or_else(|| unknown(ty))
    }

    fn source(&self, ty: &Type) -> Result<(&str, &syn::Item)> {
        (self.scope.modules.definition(&ty.name)).ok_or_else(|| unknown(ty))
    }

    /// What `#[derive(Serialize)]` writes.
    fn derived(&mut self, ty: &Type) -> Result<Value> {
        let definition = self.scope.modules.definition(&ty.name);
        let (module, source) = definition.ok_or_else(|| unknown(ty))?;
        let (attributes, generics) = match source {
            syn::Item::Struct(source) => (&source.attrs, &source.generics),
            syn::Item::Enum(source) => (&source.attrs, &source.generics),
            _ => return Err(unknown(ty)),
        };
        let scope = self.scope.at(module).with(generics, ty.arguments.clone());
        let options = Options::read(attributes)?;
        match (options.get("into"), source) {
            (Some(target), _) => self.shape(&scope.ty(&syn::parse_str(target)?)),
            (_, syn::Item::Enum(source)) => self.cases(&scope, source, &options),
            (_, syn::Item::Struct(source)) => self.fields(&scope, &source.fields),
            _ => Err(unknown(ty)),
        }
    }

    fn fields(&mut self, scope: &Scope, fields: &Fields) -> Result<Value> {
        let mut schema = object([]);
        for field in fields {
            let (options, ty) = (Options::read(&field.attrs)?, scope.ty(&field.ty));
            let Some(name) = field.ident.as_ref().map(ToString::to_string) else {
                let items = fields.iter().map(|field| scope.ty(&field.ty));
                return match fields.len() {
                    1 => self.shape(&ty),
                    _ => self.shape(&Type::new("()", items)),
                };
            };
            let part = if options.has("skip") {
                continue;
            } else if options.has("flatten") {
                self.shape(&ty)?
            } else {
                let value = match options.has("with") {
                    true => json!({}),
                    false => self.of(&ty).with_context(|| format!("in {name}"))?,
                };
                let key = options.get("rename").unwrap_or(&name);
                let mut part = object([(key, described(value, &field.attrs))]);
                if options.has("skip_serializing_if") {
                    part["required"] = json!([]);
                }
                part
            };
            schema = merged(schema, &part)?;
        }
        Ok(schema)
    }

    fn cases(&mut self, scope: &Scope, source: &syn::ItemEnum, options: &Options) -> Result<Value> {
        if is_slurms_words(source) {
            let words = source.variants.iter();
            let words = words.filter_map(|variant| syntax::text(&variant.discriminant.as_ref()?.1));
            return Ok(json!({"type": "string", "examples": Vec::from_iter(words)}));
        }
        let (mut words, mut cases) = (Vec::new(), Vec::new());
        for variant in &source.variants {
            let (own, name) = (Options::read(&variant.attrs)?, variant.ident.to_string());
            let name = match (own.get("rename"), options.get("rename_all")) {
                (Some(name), _) => name.to_owned(),
                (_, None) => name,
                (_, Some("snake_case")) => name.to_snake_case(),
                (_, Some("lowercase")) => name.to_lowercase(),
                (_, Some(other)) => bail!("teach schema.rs the spelling {other}"),
            };
            if variant.fields.is_empty() && !options.has("tag") {
                words.push(name);
                continue;
            }
            let data = self.fields(scope, &variant.fields)?;
            let tagged = |tag| object([(tag, json!({"const": name}))]);
            cases.push(match (options.get("tag"), options.get("content")) {
                _ if own.has("untagged") || options.has("untagged") => data,
                (Some(tag), Some(key)) if !variant.fields.is_empty() => {
                    merged(tagged(tag), &object([(key, data)]))?
                }
                (Some(tag), _) => merged(tagged(tag), &data)?,
                (None, _) => object([(&*name, data)]),
            });
        }
        cases.extend((!words.is_empty()).then(|| json!({"type": "string", "enum": words})));
        Ok(match &cases[..] {
            [only] => only.clone(),
            _ => json!({"anyOf": cases}),
        })
    }
}

impl Options {
    fn read(attributes: &[Attribute]) -> Result<Self> {
        let mut options = BTreeMap::new();
        for entry in entries(attributes, "serde")? {
            let key = last_word(&entry);
            if !UNDERSTOOD.split(' ').any(|known| known == key) {
                bail!("teach xtask/src/python/schema.rs what `#[serde({key})]` writes");
            }
            let value = entry.require_name_value().ok();
            let value = value.and_then(|pair| syntax::text(&pair.value));
            options.insert(key, value.unwrap_or_default());
        }
        Ok(Self(options))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }
}

/// What is listed in each `#[name(...)]`.
fn entries(attributes: &[Attribute], name: &str) -> Result<Vec<Meta>> {
    let mut entries = Vec::new();
    for attribute in attributes.iter().filter(|line| line.path().is_ident(name)) {
        entries.extend(attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
    }
    Ok(entries)
}

fn last_word(entry: &Meta) -> String {
    let last = entry.path().segments.last();
    last.map(|step| step.ident.to_string()).unwrap_or_default()
}

/// Whether it comes from `named_enum!` or the like, and so keeps a word that it does not know.
fn is_slurms_words(source: &syn::ItemEnum) -> bool {
    let mut words = (source.variants.iter()).filter_map(|variant| variant.discriminant.as_ref());
    words.any(|word| syntax::text(&word.1).is_some())
}

fn short_name(ty: &Type) -> &str {
    ty.name.rsplit("::").next().unwrap_or_default()
}

fn unknown(ty: &Type) -> anyhow::Error {
    anyhow::anyhow!(
        "the JSON of {} is not known; derive `Serialize`, or give it an arm in \
         xtask/src/python/schema.rs",
        ty.name
    )
}

fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let keys = properties.each_ref().map(|property| property.0);
    let properties = Map::from_iter(properties.map(|(key, schema)| (key.to_owned(), schema)));
    json!({"type": "object", "properties": properties, "required": keys[..]})
}

fn map_of(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

fn merged(mut schema: Value, more: &Value) -> Result<Value> {
    let not_object = "only a struct can be flattened or hold a tag";
    for (key, value) in more["properties"].as_object().context(not_object)? {
        schema["properties"][key] = value.clone();
    }
    let required = schema["required"].as_array_mut().context(not_object)?;
    required.extend(more["required"].as_array().into_iter().flatten().cloned());
    Ok(schema)
}

/// Puts the first paragraph of the docs before what the schema says of its unit.
fn described(mut schema: Value, attributes: &[Attribute]) -> Value {
    let docs = docstrings::translate(&syntax::docs(attributes));
    let summary = docs.split("\n\n").next().unwrap_or_default();
    let unit = schema["description"].as_str().unwrap_or_default();
    let text = format!("{} {unit}", summary.replace('\n', " "));
    if !text.trim().is_empty() {
        schema["description"] = text.trim().into();
    }
    schema
}
