//! The conversions that the generated code declares, one macro for each role of a type.

/// A type that Python holds as a bare handle, or else in the given class.
macro_rules! handle {
    ($type:ty, $is_bound:literal $(, $class:literal)?) => {
        impl $crate::handle::Class for $type {
            const NAME: &str = stringify!($type);
            const IS_BOUND_TO_PROCESS: bool = $is_bound;

            $(fn class() -> Option<&'static $crate::convert::Import> {
                static CLASS: $crate::convert::Import = $crate::convert::Import::new($class);
                Some(&CLASS)
            })?
        }

        impl IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                std::sync::Arc::new(self).into_python(py)
            }
        }
    };
}

/// An argument that must be an instance of its class.
macro_rules! from_object {
    ($type:ty) => {
        impl FromPython for $type {
            fn from_python(value: &pyo3::Bound<'_, PyAny>) -> Result<Self> {
                $crate::handle::Handle::value_of(value).map(std::sync::Arc::unwrap_or_clone)
            }
        }
    };
}

/// An argument that may also be its text.
macro_rules! from_object_or_text {
    ($type:ty) => {
        impl FromPython for $type {
            fn from_python(value: &pyo3::Bound<'_, PyAny>) -> Result<Self> {
                if value.is_instance_of::<pyo3::types::PyString>() {
                    return Ok(String::from_python(value)?.parse()?);
                }
                $crate::handle::Handle::value_of(value).map(std::sync::Arc::unwrap_or_clone)
            }
        }
    };
}

/// An enum of Slurm's words, which keeps those that it does not know.
macro_rules! open_words {
    ($type:ty, $class:literal) => {
        impl IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                static CLASS: $crate::convert::Import = $crate::convert::Import::new($class);
                Ok(CLASS.get(py)?.call1((self.as_str(),))?.unbind())
            }
        }

        impl FromPython for $type {
            fn from_python(value: &pyo3::Bound<'_, PyAny>) -> Result<Self> {
                String::from_python(value).map(Self::from)
            }
        }
    };
}

/// An enum with a fixed set of words.
macro_rules! words {
    ($type:ty, $class:literal, $($variant:ident = $word:literal),*) => {
        impl IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                static CLASS: $crate::convert::Import = $crate::convert::Import::new($class);
                #[allow(unreachable_patterns, reason = "only some enums are non-exhaustive")]
                let word = match self {
                    $(Self::$variant => $word,)*
                    _ => return Err($crate::error::not_generated($class)),
                };
                Ok(CLASS.get(py)?.call1((word,))?.unbind())
            }
        }

        impl FromPython for $type {
            fn from_python(value: &pyo3::Bound<'_, PyAny>) -> Result<Self> {
                match String::from_python(value)?.as_str() {
                    $($word => Ok(Self::$variant),)*
                    other => Err($crate::error::not_one_of(other, &[$($word),*])),
                }
            }
        }
    };
}

/// A struct or an enum that becomes a dataclass. Each arm gives the `kind` and the other fields.
macro_rules! dataclass {
    (
        [$($generics:tt)*] $type:ty, $class:literal,
        $($pattern:pat => $($kind:literal)? [$($field:ident),*];)*
    ) => {
        impl<$($generics)*> IntoPython for $type {
            fn into_python(self, py: Python<'_>) -> Result<Py<PyAny>> {
                static CLASS: $crate::convert::Import = $crate::convert::Import::new($class);
                let fields = pyo3::types::PyDict::new(py);
                #[allow(unreachable_patterns, reason = "only some types are non-exhaustive enums")]
                match self {
                    $($pattern => {
                        $(fields.set_item("kind", $kind)?;)?
                        $(fields.set_item(stringify!($field), $field.into_python(py)?)?;)*
                    })*
                    _ => return Err($crate::error::not_generated($class)),
                }
                Ok(CLASS.get(py)?.call((), Some(&fields))?.unbind())
            }
        }
    };
}

pub(crate) use {dataclass, from_object, from_object_or_text, handle, open_words, words};
