//! Turns rustdoc into docstrings.

/// Rust's words, and Python's for the same.
#[rustfmt::skip]
const REWORDED: &[(&str, &str)] = &[
    ("Self::", ""),
    ("crate::", ""),
    ("::", "."),
    ("`Ok` too", "no error"),
    ("Unlike a dropped future", "Unlike a cancelled call"),
    ("the future is dropped", "the call is cancelled"),
    ("a `tracing` warning", "a warning"),
    ("a range such as `0..4` or `0..=3`, ", ""),
    ("a `TimeSpan` or a `Duration`", "or a `timedelta`"),
    ("is null where", "is `None` where"),
    ("`Authentication`", "`AuthenticationError`"),
    ("`InvalidInput`", "`InvalidInputError`"),
    ("`Permission`", "`PermissionError`"),
    ("`Unavailable`", "`UnavailableError`"),
    ("`Unsupported`", "`UnsupportedError`"),
    ("Panics:", "Errors:"),
    ("serde form", "JSON form"),
    ("`true`", "`True`"),
    ("`false`", "`False`"),
];

/// A docstring with each line indented, or nothing if there are no docs.
pub fn docstring(docs: &str, indent: &str) -> String {
    let text = translate(docs)
        .replace('\\', "\\\\")
        .replace("\"\"\"", "'''");
    if text.is_empty() {
        return String::new();
    }
    let has_own_line = text.contains('\n') || text.ends_with('"');
    let end = if has_own_line { "\n" } else { "" };
    indented(&format!("\"\"\"{text}{end}\"\"\""), indent)
}

pub fn indented(text: &str, indent: &str) -> String {
    let lines = text.lines().map(|line| format!("{indent}{line}"));
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Puts a paragraph before the first heading of `docs`.
pub fn extend(docs: &str, paragraph: &str) -> String {
    let (start, errors) = docs.split_at(docs.find("# Errors").unwrap_or(docs.len()));
    format!("{start}\n\n{paragraph}\n\n{errors}")
}

/// Leaves out Rust examples and the targets of links.
pub fn translate(docs: &str) -> String {
    let prose: String = docs.split("```").step_by(2).collect();
    let is_link_target = |line: &&str| line.starts_with('[') && line.contains("]: ");
    let lines = prose.lines().filter(|line| !is_link_target(line));
    let lines = lines.map(|line| {
        line.strip_prefix("# ")
            .map_or(line.into(), |heading| format!("{heading}:"))
    });
    let text = without_links(&lines.collect::<Vec<_>>().join("\n"));
    let text = (REWORDED.iter()).fold(text, |text, (rust, python)| text.replace(rust, python));
    let paragraphs = text
        .split("\n\n")
        .map(str::trim)
        .filter(|paragraph| !paragraph.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, rest)) = text.split_once('[')
        && let Some((label, after)) = rest.split_once(']')
    {
        let after_target = after
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(')'));
        let target = after_target.map_or(label, |parts| parts.0);
        if let Some((_, kind)) = target.split_once("ErrorKind::") {
            plain.extend([before, "`", kind.trim_end_matches('`'), "Error`"]);
        } else if after_target.is_some() || label.starts_with('`') {
            plain.extend([before, label]);
        } else {
            plain.extend([before, "[", label, "]"]);
        }
        text = after_target.map_or(after, |parts| parts.1);
    }
    plain + text
}
