//! The listed types and methods, as far as Python needs to know them.

use heck::ToSnakeCase;

#[derive(Debug)]
pub struct Api {
    pub items: Vec<Item>,
}

/// A listed struct or enum.
#[derive(Debug, Default)]
pub struct Item {
    /// Its module in Python.
    pub module: String,
    pub name: String,
    pub role: Role,
    pub docs: String,
    pub is_generic: bool,
    pub fields: Vec<Field>,
    pub variants: Vec<Variant>,
    pub methods: Vec<Method>,
}

/// What an item becomes in Python. The top of `python/surface.txt` describes each.
#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Role {
    #[default]
    Record,
    Object,
    Connected,
    Dataclass,
    Words,
    OpenWords,
    Keywords,
}

/// What a method becomes in Python.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Call,
    Attribute,
    Keyword,
    RepeatedKeyword,
}

/// A public field, or a parameter.
#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    pub docs: String,
    pub ty: Type,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub name: String,
    pub docs: String,
    /// Slurm's word for it, or else its name in snake case.
    pub word: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone)]
pub struct Method {
    pub name: String,
    pub docs: String,
    pub form: Form,
    pub receiver: Option<Receiver>,
    pub parameters: Vec<Field>,
    pub output: Type,
    pub is_async: bool,
    /// Whether it is written in `python/src/methods.rs` rather than in the crate.
    pub is_added: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Receiver {
    Borrowed,
    Owned,
}

/// A type. An item has its [path](Item::path) as its name, and a type that Python lacks has that of
/// its definition. A reference is `&`, and a tuple is `()`.
#[derive(Debug, Clone, PartialEq)]
pub struct Type {
    pub name: String,
    pub arguments: Vec<Type>,
}

impl Api {
    pub fn item(&self, ty: &Type) -> Option<&Item> {
        self.items.iter().find(|item| item.path() == ty.name)
    }

    /// The item whose setters Python takes as keyword arguments in place of this parameter.
    pub fn keywords(&self, parameter: &Field) -> Option<&Item> {
        (self.item(parameter.ty.without("&"))).filter(|item| item.role == Role::Keywords)
    }

    /// The variants of an enum of words, with those of an enum that it wraps.
    pub fn words<'a>(&'a self, item: &'a Item) -> Vec<&'a Variant> {
        let words_of = |variant: &'a Variant| match &variant.fields[..] {
            [] => vec![variant],
            [inner, ..] => (self.item(&inner.ty)).map_or_else(Vec::new, |inner| self.words(inner)),
        };
        item.variants.iter().flat_map(words_of).collect()
    }

    /// Whether some method takes this item.
    pub fn is_parameter(&self, item: &Item) -> bool {
        let methods = self.items.iter().flat_map(|item| &item.methods);
        let mut parameters = methods.flat_map(|method| &method.parameters);
        parameters.any(|parameter| parameter.ty.mentions(&|name| name == item.path()))
    }
}

impl Item {
    /// Its path below the crate's root, such as `model::Job`.
    pub fn path(&self) -> String {
        if matches!(&*self.module, "client" | "errors") {
            self.name.clone()
        } else {
            format!("{}::{}", self.module, self.name)
        }
    }

    pub fn method(&self, name: &str) -> Option<&Method> {
        self.methods.iter().find(|method| method.name == name)
    }

    pub fn setters(&self) -> impl Iterator<Item = &Method> {
        (self.methods.iter())
            .filter(|method| matches!(method.form, Form::Keyword | Form::RepeatedKeyword))
    }

    /// The methods that stay methods, or become attributes.
    pub fn calls(&self) -> impl Iterator<Item = &Method> {
        (self.methods.iter()).filter(|method| matches!(method.form, Form::Call | Form::Attribute))
    }

    /// The name by which Python calls a member, such as `model.Job.id`.
    pub fn key(&self, member: &str) -> String {
        format!("{}.{member}", self.path().replace("::", "."))
    }
}

impl Variant {
    /// Each field with its name in Python. One without a name in Rust is named after its type.
    pub fn named_fields(&self) -> impl Iterator<Item = (String, &Field)> {
        self.fields.iter().map(|field| {
            let name = match field.ty.without("Arc").name.rsplit("::").next() {
                _ if field.name != "0" => field.name.clone(),
                Some("String") => "name".into(),
                Some("T") | None => "item".into(),
                Some(name) => name.to_snake_case(),
            };
            (name, field)
        })
    }
}

impl Type {
    pub fn new(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self {
            name: name.into(),
            arguments: arguments.into_iter().collect(),
        }
    }

    /// `T` if this is `wrapper<T, ..>`, and else itself.
    pub fn without(&self, wrapper: &str) -> &Self {
        match &self.arguments[..] {
            [inner, ..] if self.name == wrapper => inner,
            _ => self,
        }
    }

    pub fn mentions(&self, is_meant: &dyn Fn(&str) -> bool) -> bool {
        is_meant(&self.name) || self.arguments.iter().any(|ty| ty.mentions(is_meant))
    }
}
