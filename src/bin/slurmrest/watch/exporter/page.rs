//! The metrics of one scrape. All are gauges, as slurmctld's are.

use std::{collections::BTreeMap, fmt};

pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, MetricEncoder, prometheus_text},
    metrics::MetricType,
    registry::Registry,
};

pub type Labels = Vec<(&'static str, String)>;

/// The end of a metric's name, its help, and what one job or node adds to it.
pub type Sum<T> = (&'static str, &'static str, fn(&T) -> u64);

#[derive(Debug, Default)]
pub struct Page(BTreeMap<String, Metric>);

#[derive(Debug)]
struct Metric {
    help: String,
    samples: BTreeMap<Labels, f64>,
}

/// Jobs or nodes, grouped by the value of one label, or all in one group without a label.
pub struct Groups<'a, T> {
    label: Option<&'static str>,
    members: BTreeMap<String, Vec<&'a T>>,
}

impl Page {
    /// Sets one sample.
    pub fn set(&mut self, name: &str, help: &str, labels: Labels, value: f64) {
        let metric = self.0.entry(name.into()).or_insert_with(|| Metric {
            help: help.into(),
            samples: BTreeMap::new(),
        });
        metric.samples.insert(labels, value);
    }

    /// Sets a sample for each group, from its members.
    pub fn measure<T>(
        &mut self,
        name: &str,
        help: &str,
        groups: &Groups<T>,
        value: impl Fn(&[&T]) -> u64,
    ) {
        for (key, members) in &groups.members {
            let labels = Vec::from_iter(groups.label.map(|label| (label, key.clone())));
            self.set(name, help, labels, value(members) as f64);
        }
    }

    /// Sets a sample for each group, to the sum over its members.
    pub fn sum<T>(&mut self, name: &str, help: &str, groups: &Groups<T>, of: impl Fn(&T) -> u64) {
        self.measure(name, help, groups, |members| {
            (members.iter().map(|member| of(member))).fold(0, u64::saturating_add)
        });
    }

    /// The same for several metrics, whose names follow `prefix` and an underscore.
    pub fn sums<T>(&mut self, prefix: &str, groups: &Groups<T>, sums: &[Sum<T>]) {
        for (name, help, of) in sums {
            self.sum(&format!("{prefix}_{name}"), help, groups, of);
        }
    }

    /// Prometheus's text format.
    pub fn encode(self) -> Result<String, fmt::Error> {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self));
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry)?;
        Ok(text)
    }
}

impl Collector for Page {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (name, Metric { help, samples }) in &self.0 {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, &value) in samples {
                if labels.is_empty() {
                    encode_value(&mut metric, value)?;
                } else {
                    encode_value(&mut metric.encode_family(labels)?, value)?;
                }
            }
        }
        Ok(())
    }
}

/// Writes a whole number without `.0`, as slurmctld does.
fn encode_value(encoder: &mut MetricEncoder, value: f64) -> fmt::Result {
    let whole = value as i64;
    if whole as f64 == value {
        encoder.encode_gauge(&whole)
    } else {
        encoder.encode_gauge(&value)
    }
}

impl<'a, T> Groups<'a, T> {
    pub fn all(items: impl Iterator<Item = &'a T>) -> Self {
        Self {
            label: None,
            members: [(String::new(), items.collect())].into(),
        }
    }

    /// Puts each item into the group of each of its keys.
    pub fn by<K: IntoIterator<Item: Into<String>>>(
        label: &'static str,
        items: impl Iterator<Item = &'a T>,
        keys: impl Fn(&'a T) -> K,
    ) -> Self {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for item in items {
            for key in keys(item) {
                members.entry(key.into()).or_default().push(item);
            }
        }
        Self {
            label: Some(label),
            members,
        }
    }

    /// Adds a group for each of these keys that has none, so that it is counted as zero.
    pub fn including<'k>(mut self, keys: impl Iterator<Item = &'k String>) -> Self {
        keys.for_each(|key| _ = self.members.entry(key.clone()).or_default());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_break_out_of_its_label() {
        let mut page = Page::default();
        let labels = vec![("account", "a\"} 1\nup\\".into())];
        page.set("jobs", "Jobs", labels, 2.0);
        let text = page.encode().unwrap();
        assert_eq!(
            text.lines().last(),
            Some(r#"jobs{account="a\"} 1\nup\\"} 2"#)
        );
    }
}
