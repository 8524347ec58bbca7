//! Turns rustdoc into docstrings.

/// Rust's words, and Python's for the same.
const REWORDED: &[(&str, &str)] = &[
    ("Self::", ""),
    ("crate::", ""),
    ("::", "."),
    ("`Ok` too", "no error"),
    ("a task on the current Tokio runtime", "a background task"),
    ("a task on the current\nTokio runtime", "a background task"),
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
fn translate(docs: &str) -> String {
    let prose: String = docs.split("```").step_by(2).collect();
    let is_link_target = |line: &&str| line.starts_with('[') && line.contains("]: ");
    let lines = prose.lines().filter(|line| !is_link_target(line));
    let lines = lines.map(|line| {
        line.strip_prefix("# ")
            .map_or(line.into(), |it| format!("{it}:"))
    });
    let text = without_links(&lines.collect::<Vec<_>>().join("\n"));
    let text = (REWORDED.iter()).fold(text, |text, (rust, python)| text.replace(rust, python));
    let paragraphs = text
        .split("\n\n")
        .map(str::trim)
        .filter(|it| !it.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, rest)) = text.split_once('[')
        && let Some((label, after)) = rest.split_once(']')
    {
        let after_target = after.strip_prefix('(').and_then(|it| it.split_once(')'));
        let target = after_target.map_or(label, |it| it.0);
        if let Some((_, kind)) = target.split_once("ErrorKind::") {
            plain.extend([before, "`", kind.trim_end_matches('`'), "Error`"]);
        } else if after_target.is_some() || label.starts_with('`') {
            plain.extend([before, label]);
        } else {
            plain.extend([before, "[", label, "]"]);
        }
        text = after_target.map_or(after, |it| it.1);
    }
    plain + text
}

#[cfg(test)]
mod tests {
    #[test]
    fn examples_and_link_targets_are_left_out() {
        let docs =
            "As [`Client::jobs`] on `cn[1-2]`.\n\n```\n# run();\n```\n\n# Errors\n\n[None](x).";
        let expected = "As `Client.jobs` on `cn[1-2]`.\n\nErrors:\n\nNone.";
        assert_eq!(super::translate(docs), expected);
    }
}
