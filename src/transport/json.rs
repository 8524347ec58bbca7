//! Reading slurmrestd's JSON, which is not always JSON.

use std::{fmt::Write, iter};

use crate::{Error, ErrorKind, Result, redact};

/// The key of a list whose first rows have been cut out of the text, and their number.
pub(super) type CutRows = Option<(&'static str, usize)>;

/// Runs a parser on the text and, if that is not JSON, on a repaired copy.
pub(super) fn parse<T>(
    text: &str,
    cut: CutRows,
    parser: &dyn Fn(&str) -> serde_json::Result<T>,
) -> Result<T> {
    parser(text).or_else(|error| {
        let Some(repaired) = error.is_syntax().then(|| repair(text)).flatten() else {
            return Err(undecodable(text, cut, &error));
        };
        parser(&repaired).map_err(|error| undecodable(&repaired, cut, &error))
    })
}

/// The offset just after the `[` of the top level's list under `key`, in any letter case.
pub(super) fn list_start(text: &str, key: &str) -> Option<usize> {
    let (mut depth, mut previous) = (0_usize, ["", ""]);
    for (start, token) in tokens(text) {
        let is_value = depth == 1 && previous[1] == ":";
        match token {
            "[" if is_value && previous[0].trim_matches('"').eq_ignore_ascii_case(key) => {
                return Some(start + 1);
            }
            "{" | "[" => depth += 1,
            "}" | "]" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        previous = [previous[1], token];
    }
    None
}

/// Rewrites the bare `Infinity` and `NaN` that some releases print as `+complex` would print them.
pub(super) fn repair(text: &str) -> Option<String> {
    let mut repaired = String::new();
    let mut copied = 0;
    for (start, token) in tokens(text) {
        let replacement = match token {
            "Infinity" | "inf" => "\"Infinity\"",
            "-Infinity" | "-inf" => "\"-Infinity\"",
            "NaN" | "-NaN" | "nan" | "-nan" => "null",
            _ => continue,
        };
        repaired.extend([&text[copied..start], replacement]);
        copied = start + token.len();
    }
    (copied > 0).then(|| repaired + &text[copied..])
}

fn undecodable(text: &str, cut: CutRows, error: &serde_json::Error) -> Error {
    let path = path_at_end(&text[..offset_of(error, text)], cut);
    let place = if path.is_empty() {
        String::new()
    } else {
        format!(" at {path}")
    };
    // serde quotes an unexpected string in full, and it might be a job's environment.
    let mut cause = redact(&error.to_string()).into_owned();
    if let (Some(open), Some(close)) = (cause.find('"'), cause.rfind('"')) {
        cause.replace_range(open..=close, "value");
    }
    // The lines of the rows that were cut out have not been counted.
    if let Some(position) = cut.and(cause.rfind(" at line ")) {
        cause.truncate(position);
    }
    Error::new(
        ErrorKind::Decode,
        format!("cannot understand the reply{place}: {cause}"),
    )
    .with_json_path(path)
}

fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column();
    (0..=offset.min(text.len()))
        .rfind(|&offset| text.is_char_boundary(offset))
        .unwrap_or(0)
}

/// The JSON path at which a cut-off document ends.
///
/// Working this out afterwards spares every type a second, path-tracking decoder to compile.
fn path_at_end(text: &str, cut: CutRows) -> String {
    enum Step<'a> {
        Key(&'a str),
        Index(usize),
    }
    const DEEPEST: usize = 128;

    let mut steps = Vec::new();
    let mut previous = "";
    for (_, token) in tokens(text) {
        match (token, steps.last_mut()) {
            ("{", _) => steps.push(Step::Key("")),
            ("[", _) => steps.push(Step::Index(0)),
            ("}" | "]", _) => drop(steps.pop()),
            (":", Some(Step::Key(key))) => *key = previous.trim_matches('"'),
            (",", Some(Step::Index(index))) => *index += 1,
            _ => {}
        }
        if steps.len() > DEEPEST {
            break;
        }
        previous = token;
    }
    if previous == "[" {
        steps.pop();
    }
    if let (Some((list, count)), [Step::Key(key), Step::Index(index), ..]) = (cut, &mut steps[..])
        && key.eq_ignore_ascii_case(list)
    {
        *index += count;
    }
    let mut path = String::new();
    for step in steps {
        let _ = match step {
            Step::Key("") => Ok(()),
            Step::Key(key) => write!(path, ".{key:.64}"),
            Step::Index(index) => write!(path, "[{index}]"),
        };
    }
    path.trim_start_matches('.').to_owned()
}

/// Splits text into strings, punctuation and bare words, each with its offset.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_punctuation = |byte: &u8| b"{}[]:,\"".contains(byte);
    let mut end = 0;
    iter::from_fn(move || {
        let rest = text[end..].trim_ascii_start().as_bytes();
        let start = text.len() - rest.len();
        let length = match rest.first()? {
            b'"' => string_length(rest),
            byte if is_punctuation(byte) => 1,
            _ => rest
                .iter()
                .take_while(|byte| !is_punctuation(byte) && !byte.is_ascii_whitespace())
                .count(),
        };
        end = start + length;
        Some((start, &text[start..end]))
    })
}

fn string_length(quoted: &[u8]) -> usize {
    let mut is_escaped = false;
    let closing = quoted[1..].iter().position(|&byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(quoted.len(), |index| index + 2)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;

    fn decode<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
        parse(text, None, &|text| serde_json::from_str(text))
    }

    #[test]
    fn bare_floats_are_repaired_outside_strings_only() {
        let text = r#"{"a": Infinity, "b": [inf,-nan], "c": "x\\", "d": "\": NaN, inf"}"#;
        assert_eq!(
            decode::<Value>(text).unwrap(),
            json!({"a": "Infinity", "b": ["Infinity", null], "c": "x\\", "d": "\": NaN, inf"})
        );
    }

    #[test]
    fn an_error_names_the_path_but_not_the_value() {
        type Reply = BTreeMap<String, Vec<BTreeMap<String, u32>>>;
        for odd in [r#""KEY=secret""#, "[1]", r#"{"x": 1}"#, "null"] {
            let text = format!("{{\"jobs\": [{{\"id\": 1}},\n {{\"id\": 2, \"cpus\": {odd}}}]}}");
            let error = decode::<Reply>(&text).unwrap_err();
            assert_eq!(error.json_path(), Some("jobs[1].cpus"), "{odd}");
            assert!(!error.to_string().contains("secret"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn repair_leaves_every_string_alone(name in r#"(\\|"|inf|NaN|Infinity|[ ,:\[é])*"#) {
            let text = format!("[{}, NaN]", json!(name));
            prop_assert_eq!(decode::<Value>(&text).unwrap(), json!([name, null]));
        }

        #[test]
        fn any_text_decodes_or_is_a_decode_error(text in r#"([\\"{}\[\]:,é\n 1]|inf)*"#) {
            let kind = decode::<Value>(&text).err().map(|error| error.kind());
            prop_assert!(kind.is_none_or(|kind| kind == ErrorKind::Decode));
        }
    }
}
