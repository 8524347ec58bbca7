//! Which names reach slurmdbd as they were written.

/// Why a name cannot be sent: slurmdbd splits it at commas, pastes it into SQL and joins it with
/// slashes.
pub(crate) fn why_unsafe(name: &str) -> Option<String> {
    let is_special = |c: char| c.is_control() || ",'\"`\\/%".contains(c);
    match name.chars().find(|&c| is_special(c)) {
        Some(special) => Some(format!("the name {name:?} may not hold {special:?}")),
        None if name.trim() != name || name.starts_with(['+', '-']) => Some(format!(
            "the name {name:?} may not begin with a sign or have spaces around it"
        )),
        None if matches!(name, "" | "." | "..") => Some(format!("{name:?} is not a name")),
        None => None,
    }
}

/// Whether a name is also safe in a path or a filter, where slurmrestd guesses its type and expands
/// brackets. A filter with any other name is left out, and applied to the reply instead.
pub(crate) fn is_safe_in_url(name: &str) -> bool {
    why_unsafe(name).is_none() && !is_mistaken_for_value(name) && !name.contains(['[', ']'])
}

/// Whether a node's or a reservation's name reaches the controller from a path as it was written.
pub(crate) fn survives_in_path(name: &str) -> bool {
    let is_plain_number = name
        .parse::<u32>()
        .is_ok_and(|number| number.to_string() == name);
    !name.contains('/') && (is_plain_number || !is_mistaken_for_value(name))
}

/// Whether slurmrestd would take this name for a number, a boolean or null, and so look up another:
/// `007` becomes `7`, and `no` becomes `false`. It does so in paths, and up to 23.02 in queries.
pub(crate) fn is_mistaken_for_value(name: &str) -> bool {
    const WORDS: [&str; 12] = [
        "y", "n", "yes", "no", "t", "f", "true", "false", "on", "off", "null", "~",
    ];
    name.parse::<f64>().is_ok()
        || name.starts_with("0x")
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(name))
}
