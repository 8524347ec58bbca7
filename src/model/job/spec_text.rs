//! A [`JobSpec`] in one line, for logs and prompts.

use std::fmt;

use super::spec::{JobSpec, ScriptSource};
use crate::{printable, redact};

/// The options whose values are shown. Others, such as `export` and `wrap`, may hold secrets.
const SHOWN: &str = "account array begin chdir constraint cpus-per-task deadline dependency error \
    exclude gpus gpus-per-node gres job-name licenses mem mem-per-cpu mem-per-gpu nodelist nodes \
    ntasks ntasks-per-node output partition qos reservation time";

/// Such as `command --job-name=fit --time=60 --export=... (variables: 2)`.
impl fmt::Display for JobSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = vec![match &self.source {
            ScriptSource::Text => "script".to_owned(),
            ScriptSource::Command => "command".to_owned(),
            ScriptSource::File { as_given, .. } => as_given.clone(),
        }];
        for (index, component) in self.components.iter().enumerate() {
            words.extend((index > 0).then(|| ":".to_owned()));
            let options = component.options.iter();
            words.extend(options.map(|(name, value)| option_text(name, value)));
            words.extend(component.fields.keys().map(|key| format!("{key}=...")));
        }
        let counts = [
            ("arguments", self.arguments.len()),
            ("variables", self.variables.len()),
        ];
        for (what, count) in counts {
            words.extend((count > 0).then(|| format!("({what}: {count})")));
        }
        words.extend(self.sending.is_once.then(|| "(once)".to_owned()));
        words.extend(self.inherited.is_some().then(|| "(inherits)".to_owned()));
        words.extend(self.problem.is_some().then(|| "(invalid)".to_owned()));
        f.pad(&printable(&redact(&words.join(" "))))
    }
}

fn option_text(name: &str, value: &str) -> String {
    match name.split_once(['=', ' ']) {
        // The value was given as part of the name.
        Some((name, _)) => format!("--{name}=..."),
        None if value.is_empty() => format!("--{name}"),
        None if SHOWN.split(' ').any(|shown| shown == name) => format!("--{name}={value}"),
        None => format!("--{name}=..."),
    }
}
