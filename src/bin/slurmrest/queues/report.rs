//! What `queues` prints.

use std::{collections::BTreeSet, fmt::Display};

use serde::Serialize;
use slurmrest::{
    access::{
        Assignment, Bound, Choice, Combination, Limits, Reason, Rule, Unchecked, UserAccess,
        Verdict,
    },
    clusters::Failure,
    model::Tres,
    printable,
};

use crate::output::{Table, list, optional};

#[derive(Serialize)]
pub struct Report<'a> {
    options: Vec<Labelled<'a>>,
    unchecked: BTreeSet<Unchecked>,
    failures: &'a [Failure],
    clusters: Vec<Summary<'a>>,
}

#[derive(Serialize)]
struct Labelled<'a> {
    #[serde(flatten)]
    choice: Choice,
    /// Two clusters with separate databases can have the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    cluster: Option<&'a str>,
    user: &'a str,
    defaults: Assignment,
    unchecked: Vec<Unchecked>,
    #[serde(skip)]
    why_no_options: Option<String>,
}

/// The options of one account in one partition that differ only in their QOS.
struct Row {
    place: Vec<String>,
    qos: Vec<String>,
    outcome: [String; 4],
}

impl<'a> Report<'a> {
    pub fn new(
        answers: &'a [(Option<String>, UserAccess)],
        failures: &'a [Failure],
        select: impl Fn(&'a UserAccess) -> Vec<Choice>,
    ) -> Self {
        let mut report = Self {
            options: Vec::new(),
            unchecked: BTreeSet::new(),
            failures,
            clusters: Vec::new(),
        };
        for (label, access) in answers {
            let (label, choices) = (label.as_deref(), select(access));
            report.unchecked.extend(access.unchecked());
            report.clusters.push(Summary {
                label,
                cluster: access.cluster(),
                user: access.name(),
                defaults: access.defaults(),
                unchecked: access.unchecked(),
                why_no_options: choices.is_empty().then(|| why_no_options(access)),
            });
            let labelled = choices.into_iter().map(|choice| Labelled { choice, label });
            report.options.extend(labelled);
        }
        report
    }

    pub fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.options.iter().map(|option| option.choice.verdict)
    }

    /// A table of the options. The reasons go below it, which keeps it narrow.
    pub fn overview(&self) -> String {
        let mut notes = Vec::new();
        let rows = self.rows(&mut notes);
        let header = ["PARTITION", "ACCOUNT", "QOS", "MAX TIME", "VERDICT", "WHY"];
        let has_labels = self.options.iter().any(|option| option.label.is_some());
        let header = has_labels.then_some("CLUSTER").into_iter().chain(header);
        let has_unchecked = (self.options.iter()).any(|option| !option.choice.unchecked.is_empty());
        let header = Vec::from_iter(header.chain(has_unchecked.then_some("NOT CHECKED")));
        let columns = header.len();
        let mut parts = Vec::new();
        if !rows.is_empty() {
            let cells = |row: Row| {
                let cells = row.place.into_iter().chain([list(row.qos)]);
                cells.chain(row.outcome).take(columns)
            };
            parts.push(Table::new(header, rows.into_iter().map(cells)).to_string());
            let numbered = (1..).zip(notes).map(|(n, note)| format!("[{n}] {note}"));
            let legend = ["* Slurm's default".to_owned()].into_iter();
            parts.push(lines(legend.chain(numbered)));
        }
        parts.push(lines(self.clusters.iter().filter_map(|summary| {
            let why = summary.why_no_options.as_ref()?;
            Some(match summary.label {
                Some(label) => format!("No options on {label}: {why}"),
                None => format!("No options: {why}"),
            })
        })));
        self.finish(parts)
    }

    /// All that is known about each option.
    pub fn details(&self) -> String {
        let table = |Labelled { choice, label }: &Labelled| {
            let mut properties = vec![
                ("Cluster", optional(label.or(choice.cluster.as_deref()))),
                ("Account", optional(choice.given.account.as_deref())),
                ("Partition", optional(choice.given.partition.as_deref())),
                ("QOS", optional(choice.qos.as_deref())),
                ("Verdict", choice.verdict.to_string()),
            ];
            properties.extend(
                choice
                    .reasons
                    .iter()
                    .map(|reason| ("Why", reason.to_string())),
            );
            if !choice.unchecked.is_empty() {
                properties.push(("Not checked", unchecked(choice)));
            }
            if choice.verdict != Verdict::Rejected {
                properties.extend(limits(&choice.limits()));
            }
            Table::properties(properties).to_string()
        };
        self.finish(self.options.iter().map(table).collect())
    }

    fn finish(&self, mut parts: Vec<String>) -> String {
        if !self.unchecked.is_empty() {
            let rules = self.unchecked.iter().map(|rule| {
                let is_affected = |cluster: &&Summary| cluster.unchecked.contains(rule);
                let affected = Vec::from_iter(self.clusters.iter().filter(is_affected));
                if affected.len() == self.clusters.len() {
                    return format!("  {rule}");
                }
                let labels = list(affected.iter().filter_map(|cluster| cluster.label));
                format!("  on {labels}: {rule}")
            });
            parts.push(lines(["Not checked:".to_owned()].into_iter().chain(rules)));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    fn rows(&self, notes: &mut Vec<String>) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        for Labelled { choice, label } in &self.options {
            let is_default = choice.is_default;
            let place: Vec<String> = (label.map(str::to_owned).into_iter())
                .chain([marked(choice.partition.as_deref(), is_default.partition)])
                .chain([marked(choice.account.as_deref(), is_default.account)])
                .collect();
            let outcome = outcome(choice, notes);
            let qos = marked(choice.qos.as_deref(), is_default.qos);
            let mut siblings = rows.iter_mut().rev().take_while(|row| row.place == place);
            match siblings.find(|row| row.outcome == outcome) {
                Some(row) => row.qos.push(qos),
                None => rows.push(Row {
                    place,
                    qos: vec![qos],
                    outcome,
                }),
            }
        }
        rows
    }
}

/// The last four cells of a row. Adds the reasons that are new to `notes`.
fn outcome(choice: &Choice, notes: &mut Vec<String>) -> [String; 4] {
    let (reasons, max_time) = match (choice.refusal(), choice.limits().wall_time) {
        (Some(refusal), _) => (std::slice::from_ref(refusal), "-".to_owned()),
        (None, Some(bound)) => (&choice.reasons[..], bound.value.to_string()),
        (None, None) if choice.verdict == Verdict::Unknown => (&choice.reasons[..], "-".to_owned()),
        (None, None) => (&choice.reasons[..], "UNLIMITED".to_owned()),
    };
    let references = reasons.iter().map(ToString::to_string).map(|text| {
        let index = notes.iter().position(|note| *note == text);
        let index = index.unwrap_or_else(|| {
            notes.push(text);
            notes.len() - 1
        });
        format!("[{}]", index + 1)
    });
    let verdict = choice.verdict.to_string();
    [max_time, verdict, references.collect(), unchecked(choice)]
}

fn unchecked(choice: &Choice) -> String {
    Vec::from_iter(choice.unchecked.iter().map(|rule| rule.label())).join(", ")
}

fn why_no_options(access: &UserAccess) -> String {
    if !access.options().is_empty() {
        return "none matches; add --check to see why".to_owned();
    }
    let plain = access.check(Combination::default());
    let lacks_account =
        |reason: &&Reason| reason.rule == Rule::Association && plain.account.is_none();
    match plain.reasons.iter().find(lacks_account) {
        Some(reason) => reason.to_string(),
        None => "all are rejected; add --all to see why".to_owned(),
    }
}

fn limits(limits: &Limits) -> Vec<(&'static str, String)> {
    fn origin<T>(value: impl Display, bound: &Bound<T>) -> String {
        format!("{value} ({} of {})", bound.limit, bound.set_by)
    }
    fn line<T: Display>(
        title: &'static str,
        bound: &Option<Bound<T>>,
    ) -> Option<(&'static str, String)> {
        bound
            .as_ref()
            .map(|bound| (title, origin(&bound.value, bound)))
    }
    let mut lines = Vec::new();
    lines.extend(line("Max time", &limits.wall_time));
    lines.extend(line("Running jobs", &limits.running_jobs));
    lines.extend(line("Submitted jobs", &limits.submitted_jobs));
    let resources = [
        ("Per job", &limits.tres_per_job),
        ("Per node", &limits.tres_per_node),
        ("In use at once", &limits.tres_in_use),
        ("Minutes", &limits.tres_minutes),
        ("Allocation, minutes", &limits.allocation),
        ("At least", &limits.min_tres),
    ];
    for (title, bounds) in resources {
        lines.extend(bounds.iter().map(|(resource, bound)| {
            let amount = Tres::from_iter([(resource, bound.value)]);
            (title, origin(amount, bound))
        }));
    }
    lines
}

fn marked(name: Option<&str>, is_default: bool) -> String {
    optional(name) + if is_default { "*" } else { "" }
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<String> = lines.map(|line| printable(&line).into_owned()).collect();
    lines.join("\n")
}
