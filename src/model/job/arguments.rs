//! What the methods of a [`JobSpec`](super::JobSpec) take for a path or a command.
//!
//! Each trait has two blanket implementations, which Rust allows only because `Kind` differs.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use crate::text::shell_quoted;

/// A path on the cluster: a `Path`, a `PathBuf`, or any text. The compiler infers `Kind`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a path nor a text")]
pub trait PathOrText<Kind> {
    /// `None` if it is not UTF-8.
    fn to_text(&self) -> Option<String>;
}

impl<T: Display> PathOrText<String> for T {
    fn to_text(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl PathOrText<PathBuf> for Path {
    fn to_text(&self) -> Option<String> {
        self.to_str().map(str::to_owned)
    }
}

impl PathOrText<PathBuf> for PathBuf {
    fn to_text(&self) -> Option<String> {
        self.as_path().to_text()
    }
}

impl<T: PathOrText<PathBuf> + ?Sized> PathOrText<PathBuf> for &T {
    fn to_text(&self) -> Option<String> {
        T::to_text(self)
    }
}

/// A command: a text for the shell, or a list of a program and its arguments. The compiler infers
/// `Kind`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a text nor a list of texts")]
pub trait CommandLine<Kind> {
    /// The text for the shell. `None` for an empty list.
    fn into_line(self) -> Option<String>;
}

impl<T: AsRef<str>> CommandLine<String> for T {
    fn into_line(self) -> Option<String> {
        Some(self.as_ref().to_owned())
    }
}

impl<T: IntoIterator<Item: AsRef<str>>> CommandLine<Vec<String>> for T {
    fn into_line(self) -> Option<String> {
        let words = Vec::from_iter(self.into_iter().map(|word| shell_quoted(word.as_ref())));
        (!words.is_empty()).then(|| words.join(" "))
    }
}
