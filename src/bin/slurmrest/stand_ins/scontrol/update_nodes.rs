//! `scontrol update NodeName=` and `scontrol power`.

use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use slurmrest::model::{Limit, NewNodeState, NodeSettings, TimeSpan};

use super::{Keywords, Session, lacks, meant, report};
use crate::values::count_without_sign;

#[rustfmt::skip]
const KEYS: Keywords = &[
    ("NodeAddr", 5), ("NodeHostName", 5), ("NodeName", 1), ("ActiveFeatures", 3), ("CertToken", 1),
    ("CpuBind", 7), ("Extra", 1), ("Features", 1), ("AvailableFeatures", 3), ("Gres", 1),
    ("InstanceId", 9), ("InstanceType", 9), ("Weight", 1), ("Comment", 2), ("Reason", 1),
    ("ResumeAfter", 1), ("State", 1), ("Topology", 4),
];

#[rustfmt::skip]
const STATES: Keywords = &[
    ("DRAIN", 3), ("FAIL", 3), ("FUTURE", 3), ("RESUME", 3), ("POWER_DOWN_ASAP", 12),
    ("POWER_DOWN_FORCE", 12), ("POWER_DOWN", 7), ("POWER_UP", 7), ("UNDRAIN", 3), ("DOWN", 3),
    ("IDLE", 3),
];

pub async fn update(session: &Session, words: &[String]) -> Result<ExitCode> {
    let (mut names, mut settings) = ("", NodeSettings::default());
    for word in words {
        let pair = word.split_once('=');
        let (key, value) = pair.with_context(|| format!("write {word:?} as KEY=VALUE"))?;
        match meant(KEYS, key).with_context(|| format!("a node has no setting {key:?}"))? {
            "NodeName" => names = value,
            key => settings = with(settings, key, value)?,
        }
    }
    change(session, names, &settings).await
}

/// Reads `up NODES` and `down [asap|force] NODES [Reason=TEXT]`.
pub async fn power(session: &Session, words: &[String]) -> Result<ExitCode> {
    const WORDS: Keywords = &[("up", 2), ("down", 4), ("asap", 4), ("force", 5)];
    let known = Vec::from_iter(words.iter().map_while(|word| meant(WORDS, word)));
    let usage = "write `power up NODES` or `power down [asap|force] NODES [Reason=TEXT]`";
    let mut settings = NodeSettings::default().state(match known[..] {
        ["up"] => NewNodeState::PowerUp,
        ["down"] => NewNodeState::PowerDown,
        ["down", "asap"] => NewNodeState::PowerDownAsap,
        ["down", "force"] => NewNodeState::PowerDownForce,
        _ => bail!(usage),
    });
    let (names, rest) = words[known.len()..].split_first().context(usage)?;
    for word in rest {
        match word.split_once('=') {
            Some((key, value)) if meant(KEYS, key) == Some("Reason") => {
                settings = with(settings, "Reason", value)?;
            }
            _ => bail!(usage),
        }
    }
    change(session, names, &settings).await
}

fn with(settings: NodeSettings, key: &str, value: &str) -> Result<NodeSettings> {
    let number = || {
        count_without_sign(value)
            .with_context(|| format!("{key} takes a whole number, not {value:?}"))
    };
    Ok(match key {
        "State" => {
            let state = meant(STATES, value);
            let state = state.ok_or_else(|| lacks(format_args!("State={value}")))?;
            settings.state(state.into())
        }
        "Reason" => {
            let text = value.strip_prefix('"').unwrap_or(value);
            settings.reason(text.strip_suffix('"').unwrap_or(text))
        }
        "ResumeAfter" if value == "-1" => settings.resume_after(Limit::Unlimited),
        "ResumeAfter" => settings.resume_after(TimeSpan::from_secs(number()?.into())),
        "Comment" => settings.comment(value),
        "Extra" => settings.extra(value),
        "Weight" => settings.weight(number()?),
        "Features" | "AvailableFeatures" => settings.features(value.split(',')),
        "ActiveFeatures" => settings.active_features(value.split(',')),
        _ => return Err(lacks(format_args!("update NodeName= {key}="))),
    })
}

async fn change(session: &Session, names: &str, settings: &NodeSettings) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let outcomes = slurm.change_nodes(&names.parse()?, settings).await?;
    let mut status = ExitCode::SUCCESS;
    for (node, error) in outcomes.failed {
        status = report::failure(&anyhow::Error::new(error).context(node));
    }
    Ok(status)
}
