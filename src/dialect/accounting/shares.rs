//! The controller's fair-share table.

use std::collections::HashMap;

use reqwest::Method;

use crate::{
    Error, Result, compat,
    dialect::{
        associations::PARENT_FAIRSHARE,
        wire::{Names, Number, Text, record},
    },
    model::{Fairshare, Limit, Share, Tres},
    server::Server,
    transport::Call,
};

pub(crate) fn shares(server: &Server) -> Result<Call<Vec<Share>>> {
    if server.release.has(compat::SHARES_CRASH) {
        return Err(Error::unsupported(format!(
            "asking slurmrestd {} for fair share would crash it; this is fixed in 24.05.2",
            server.release
        )));
    }
    let (_, request) = server.route_with(compat::SHARES, Method::GET, "slurm/shares")?;
    Ok(Call::object(request.large_listing(), |reply: Reply, _| {
        into_model(reply.rows.unwrap_or_default())
    }))
}

record! {
    struct Reply {
        rows: Option<Vec<ShareRow>> = "shares.shares",
    }
}

record! {
    /// On a user's row, the parent is the account.
    struct ShareRow {
        id: Number = "id",
        kind: Names = "type",
        name: Text = "name",
        parent: Text = "parent",
        partition: Text = "partition",
        shares: Number = "shares",
        normalized_shares: Number = "shares_normalized",
        usage: Number = "usage",
        normalized_usage: Number = "usage_normalized",
        effective_usage: Number = "effective_usage",
        factor: Number = "fairshare.factor",
        level: Number = "fairshare.level",
        limit_minutes: Option<Vec<Amount>> = "tres.group_minutes",
        used_seconds: Option<Vec<Amount>> = "tres.usage",
        running_seconds: Option<Vec<Amount>> = "tres.run_seconds",
    }
}

record! {
    /// Every tracked resource has an entry, whether or not it has an amount.
    struct Amount {
        resource: Text = "name",
        value: Number = "value",
    }
}

/// Rows arrive in the order of the tree.
fn into_model(rows: Vec<ShareRow>) -> Vec<Share> {
    // Without Fair Tree every level is zero. Before 25.11 so is every factor, which sshare then
    // works out by itself.
    let has_factors = rows.iter().any(|row| row.factor.f64() > Some(0.0));
    let has_levels =
        (rows.iter()).any(|row| level(row.level).is_some_and(|level| level != Limit::At(0.0)));
    let mut depths = HashMap::new();
    let convert = |row: ShareRow| {
        let depth = depths.get(&row.parent.0).map_or(0, |above| above + 1);
        let parent = row.parent.clone().non_empty();
        let (account, user) = if row.kind.has("USER") {
            (row.parent.0, Some(row.name.0))
        } else {
            depths.insert(row.name.0.clone(), depth);
            (row.name.0, None)
        };
        let shares = row.shares.u32().map(|shares| match shares {
            PARENT_FAIRSHARE => Fairshare::Parent,
            shares => Fairshare::Shares(shares),
        });
        let is_ranked = has_levels && matches!(shares, Some(Fairshare::Shares(_)));
        let tracked = row.running_seconds.iter().flatten();
        Share {
            tracked_resources: tracked.map(|amount| amount.resource.0.clone()).collect(),
            id: row.id.u32(),
            factor: row.factor.f64().filter(|_| has_factors && user.is_some()),
            level: level(row.level).filter(|_| is_ranked),
            account,
            user,
            partition: row.partition.non_empty(),
            parent,
            depth,
            normalized_shares: row.normalized_shares.f64().filter(|_| shares.is_some()),
            shares,
            usage: row.usage.u64().unwrap_or(0),
            normalized_usage: row.normalized_usage.f64(),
            effective_usage: row.effective_usage.f64(),
            tres_minutes_limit: amounts(row.limit_minutes).collect(),
            tres_minutes_used: in_minutes(row.used_seconds),
            tres_minutes_running: in_minutes(row.running_seconds),
        }
    };
    rows.into_iter().map(convert).collect()
}

fn amounts(list: Option<Vec<Amount>>) -> impl Iterator<Item = (String, u64)> {
    let list = list.into_iter().flatten();
    list.filter_map(|amount| Some((amount.resource.non_empty()?, amount.value.u64()?)))
}

/// Rounds down, as sshare does.
fn in_minutes(seconds: Option<Vec<Amount>>) -> Tres {
    let mut minutes = Tres::default();
    minutes.add_all(amounts(seconds).map(|(resource, seconds)| (resource, seconds / 60)));
    minutes
}

/// From 25.05 infinity is sent as the largest 64-bit number.
fn level(number: Number) -> Option<Limit<f64>> {
    match number {
        Number::Infinite | Number::Float(1e19..) => Some(Limit::Unlimited),
        _ => number.f64().map(Limit::At),
    }
}
