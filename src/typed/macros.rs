//! The three kinds of generated type.
//!
//! serde's derives would expand to several times as much code, above all with a lenient reader on
//! every field, and a version has about two thousand fields.

/// Declares a struct for a JSON object. Each field is followed by its key on the wire.
macro_rules! record {
    (
        $(#[$meta:meta])*
        pub struct $name:ident { $(pub $field:ident: $type:ty = $key:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Default, PartialEq)]
        pub struct $name {
            $(#[doc = concat!("`", $key, "` on the wire.")] pub $field: $type,)*
            /// Keys that this version does not declare. They are kept when read, and sent as given.
            pub undeclared: BTreeMap<String, Value>,
        }

        const _: () = {
            use serde::{Deserialize, Deserializer, Serialize, Serializer, de::MapAccess};
            use $crate::typed::internal::*;

            impl Record for $name {
                fn read_value<'de, A: MapAccess<'de>>(
                    &mut self,
                    key: &str,
                    from: &mut A,
                ) -> Result<(), A::Error> {
                    match key {
                        $($key => Field::read(&mut self.$field, from),)*
                        _ => read_undeclared(&mut self.undeclared, key, from),
                    }
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    read_record(input)
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                    let mut to = Writer::new(output.serialize_map(None)?);
                    $(to.field($key, &self.$field);)*
                    to.finish(&self.undeclared)
                }
            }

            impl std::fmt::Debug for $name {
                #[inline]
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    let fields = [$((stringify!($field), self.$field.shown()),)*];
                    debug(f.debug_struct(stringify!($name)), &fields, &self.undeclared)
                }
            }
        };
    };
}

/// Declares a struct of query parameters. Slurm ignores a misspelt filter, so none can be added.
macro_rules! query {
    (
        $(#[$meta:meta])*
        pub struct $name:ident { $(pub $field:ident: $type:ty = $key:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(#[doc = concat!("`", $key, "` in the query.")] pub $field: $type,)*
        }
    };
}

/// Declares an enum of strings that keeps those it does not know.
macro_rules! open_enum {
    (
        $(#[$meta:meta])*
        pub enum $name:ident { $($variant:ident = $text:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "` on the wire.")] $variant,)*
            /// A value that this version does not declare.
            Unrecognized(String),
        }

        impl $name {
            /// The value on the wire.
            #[inline]
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unrecognized(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            #[inline]
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Unrecognized(text.to_owned()),
                }
            }
        }

        const _: () = {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};
            use $crate::typed::internal::Lenient;

            impl Display for $name {
                #[inline]
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.pad(self.as_str())
                }
            }

            impl Lenient for $name {
                fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
                    String::read(input).map(|text| text.as_deref().map(Self::from))
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    String::deserialize(input).map(|text| text.as_str().into())
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                    output.serialize_str(self.as_str())
                }
            }
        };
    };
}

pub(crate) use {open_enum, query, record};
