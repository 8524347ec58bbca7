//! Whether a node can serve a job's `--constraint`.

/// It errs towards yes: a count, as in `[gpu*2&ib*1]`, needs only some nodes to have a feature.
pub(crate) fn may_serve(constraint: &str, features: &[String]) -> bool {
    if constraint.contains('*') {
        return true;
    }
    let has = |name: &str| features.iter().any(|feature| feature == name);
    // Slurm reads from left to right, with no precedence. This has a level for each open bracket.
    let mut levels = vec![Level::START];
    for token in constraint.split_inclusive(['&', ',', '|', '(', ')', '[', ']']) {
        let name = token.trim_end_matches(['&', ',', '|', '(', ')', '[', ']']);
        let sign = &token[name.len()..];
        let Some(level) = levels.last_mut() else {
            return true;
        };
        if !name.is_empty() {
            level.add(has(name));
        }
        match sign {
            "(" | "[" => levels.push(Level::START),
            ")" | "]" => {
                let inner = levels.pop().is_none_or(|level| level.holds);
                if let Some(outer) = levels.last_mut() {
                    outer.add(inner);
                }
            }
            _ => level.is_or_next = sign == "|",
        }
    }
    levels.last().is_none_or(|level| level.holds)
}

struct Level {
    holds: bool,
    is_or_next: bool,
}

impl Level {
    const START: Self = Self {
        holds: true,
        is_or_next: false,
    };

    fn add(&mut self, holds: bool) {
        self.holds = if self.is_or_next {
            self.holds || holds
        } else {
            self.holds && holds
        };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn operators_are_read_from_left_to_right() {
        let features = ["a", "b"].map(String::from);
        for (constraint, expected) in [
            ("a&b", true),
            ("a,c", false),
            ("c|b", true),
            ("a|b&c", false),
            ("a|(b&c)", true),
            ("a&[c|d]", false),
            ("[c*1&a*1]", true),
            ("c))", true),
        ] {
            assert_eq!(
                super::may_serve(constraint, &features),
                expected,
                "{constraint}"
            );
        }
    }
}
