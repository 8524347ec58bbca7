//! Shorthands for the model's types that are written as text.

/// Declares an enum of Slurm's names that keeps a name it does not know in `Other`.
///
/// The first spelling of a variant is the one shown; the rest are read too, in any letter case.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal $(| $alias:literal)*,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(from = "String", into = "String")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
            /// A name that this crate does not know, as Slurm sent it.
            Other(String),
        }

        impl $name {
            /// Slurm's name for this value.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                $(if name.eq_ignore_ascii_case($text) $(|| name.eq_ignore_ascii_case($alias))* {
                    return Self::$variant;
                })*
                Self::Other(name.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                name.as_str().into()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.as_str().to_owned()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// Gives a type the serde form of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Gives a type `TryFrom` for each kind of text, so that a method can take either it or its text.
macro_rules! try_from_text {
    ($name:ty) => {
        try_from_text!($name: &str, String, &String);
    };
    ($name:ty: $($text:ty),*) => {$(
        impl TryFrom<$text> for $name {
            type Error = crate::Error;

            fn try_from(text: $text) -> crate::Result<Self> {
                text.parse()
            }
        }
    )*};
}

pub(crate) use {named_enum, serde_as_text, try_from_text};
