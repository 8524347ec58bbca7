//! `sacctmgr show`.

use std::{collections::HashMap, process::ExitCode};

use anyhow::{Result, anyhow};
use slurmrest::{
    Client,
    model::{Association, AssociationFilter, User},
};

use super::{
    Session,
    conditions::{self, Conditions, is_same},
    fields::{FIELDS, Row, Value, WCKEY_FIELDS},
    order,
    words::Words,
};
use crate::{
    output,
    stand_ins::format::{Columns, Field},
};

/// Up to this many named users are asked for one by one.
const FEW_USERS: usize = 10;
const TREE_WIDTH: i32 = -20;

pub async fn associations(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ASSOCIATIONS, words.all())?;
    let by_default = "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,\
        GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,\
        DefaultQOS,GrpTRESRunMins";
    let mut columns = columns(session, &conditions, by_default, FIELDS)?;
    let rows = order::sorted(conditions.associations(&session.slurm).await?);
    let mut depths = Vec::new();
    if conditions.has("Tree") {
        depths = order::depths(&rows);
        let typed = conditions.names("Format");
        for (position, column) in columns.columns.iter_mut().enumerate() {
            let has_width = typed.get(position).is_some_and(|name| name.contains('%'));
            if column.field.is_named("Account") && !has_width {
                column.width = TREE_WIDTH;
            }
        }
    }
    let rows = rows.iter().enumerate().map(|(position, association)| Row {
        depth: depths.get(position).copied().unwrap_or(0),
        ..Row::of_association(association)
    });
    print(session, &columns, rows)
}

pub async fn users(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::USERS, words.all())?;
    let has_associations = session.shows_associations || conditions.has("WithAssoc");
    let mut by_default = "User,DefaultAccount,AdminLevel".to_owned();
    if conditions.has("WithCoordinators") {
        by_default += ",Coordinators";
    }
    if has_associations {
        by_default += ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,\
            MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
    }
    let columns = columns(session, &conditions, &by_default, FIELDS)?;
    let is_narrowed = conditions.selects_associations(&["Accounts"]);
    if is_narrowed && !has_associations && !confirm_without_associations(session).await? {
        return Ok(ExitCode::SUCCESS);
    }
    let shows = |name| columns.fields().any(|field| field.name == name);
    let names = conditions.names("Users");
    let asks_by_name = (1..=FEW_USERS).contains(&names.len()) && !shows("Coordinators");
    let mut associations = Vec::new();
    if has_associations || asks_by_name || is_narrowed {
        associations = conditions.associations(&session.slurm).await?;
    }
    let by_user = grouped(&associations, |row| row.user.as_deref());
    let mut users = if asks_by_name {
        let needs_level = shows("AdminLevel") || conditions.has("AdminLevel");
        users_named(&session.slurm, names, &associations, needs_level).await?
    } else {
        session.slurm.users().await?
    };
    users.retain(|user| conditions.allows_user(user));
    if !conditions.has("WithCoordinators") {
        users.iter_mut().for_each(|user| user.coordinates.clear());
    }
    let rows = users.iter().flat_map(|user| {
        let own = by_user.get(&*user.name);
        let default_on = |cluster: Option<&str>| {
            let mut defaults = own.into_iter().flatten().filter(|row| row.is_default);
            let default = defaults.find(|row| cluster.is_none_or(|name| name == row.cluster));
            // sacctmgr finds it only among the associations that match.
            let known = user.default_account.as_deref().filter(|_| !is_narrowed);
            match cluster {
                Some(_) => default.map(|row| &*row.account).or(known),
                None => known.or(default.map(|row| &*row.account)),
            }
        };
        let row = Row {
            user: Some(user),
            default_account: default_on(None),
            ..Row::default()
        };
        match own.filter(|_| has_associations) {
            Some(own) => Vec::from_iter(own.iter().map(|association| Row {
                association: Some(association),
                default_account: default_on(Some(&association.cluster)),
                ..row
            })),
            None => vec![row],
        }
    });
    print(session, &columns, rows)
}

pub async fn accounts(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::ACCOUNTS, words.all())?;
    let has_associations = session.shows_associations || conditions.has("WithAssoc");
    let mut by_default = "Account,Description,Organization".to_owned();
    if has_associations {
        by_default += ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMemory,\
            GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,\
            DefaultQOS";
    }
    if conditions.has("WithCoordinators") {
        by_default += ",Coordinators";
    }
    let columns = columns(session, &conditions, &by_default, FIELDS)?;
    let is_narrowed = conditions.selects_associations(&["Users", "Clusters"]);
    if is_narrowed && !has_associations && !confirm_without_associations(session).await? {
        return Ok(ExitCode::SUCCESS);
    }
    let mut accounts = session.slurm.accounts().await?;
    accounts.retain(|account| conditions.allows_account(account));
    if !conditions.has("WithCoordinators") {
        (accounts.iter_mut()).for_each(|account| account.coordinators.clear());
    }
    let mut associations = Vec::new();
    if has_associations {
        associations = conditions.associations(&session.slurm).await?;
    }
    let by_account = grouped(&associations, |row| Some(&row.account));
    let rows = accounts.iter().flat_map(|account| {
        let row = |association| Row {
            account: Some(account),
            association,
            ..Row::default()
        };
        match by_account.get(&*account.name) {
            Some(own) => Vec::from_iter(own.iter().copied().map(Some).map(row)),
            None => vec![row(None)],
        }
    });
    print(session, &columns, rows)
}

pub async fn qos(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::QOS, words.all())?;
    let run_minutes = match session.is_since(24, 5) {
        true => "MaxTRESRunMinsPA%22,MaxTRESRunMinsPU%22,",
        false => "",
    };
    let by_default = format!(
        "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,\
         UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,\
         MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,\
         {run_minutes}MaxJobsPA,MaxSubmitPA,MinTRES"
    );
    let columns = columns(session, &conditions, &by_default, FIELDS)?;
    let all = session.slurm.qos().await?;
    let mut wanted = Vec::from_iter(all.iter().filter(|qos| conditions.allows_qos(qos)));
    if conditions.names("QosLevel").len() > 1 && !conditions.has("Ids") {
        // The database then reads them through its index of names.
        wanted.sort_by_key(|qos| &qos.name);
    }
    let rows = wanted.into_iter().map(|qos| Row {
        qos: Some(qos),
        ..Row::default()
    });
    print(session, &columns, rows)
}

pub async fn clusters(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::CLUSTERS, words.all())?;
    let mut by_default = "Cluster,ControlHost,ControlPort,RPC".to_owned();
    if !conditions.has("WOLimits") {
        by_default +=
            ",Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
    }
    let columns = columns(session, &conditions, &by_default, FIELDS)?;
    let of_root = AssociationFilter::default().all_clusters().account("root");
    let slurm = &session.slurm;
    let (mut clusters, roots) =
        tokio::try_join!(slurm.clusters(), slurm.associations_matching(of_root))?;
    clusters.retain(|cluster| conditions.allows("Clusters", &cluster.name));
    let rows = clusters.iter().map(|cluster| Row {
        cluster: Some(cluster),
        association: (roots.iter())
            .find(|root| root.cluster == cluster.name && root.user.is_none()),
        ..Row::default()
    });
    print(session, &columns, rows)
}

pub async fn resources(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::RESOURCES, words.all())?;
    let columns = columns(session, &conditions, "Type,Name%15,ID", FIELDS)?;
    let mut resources = session.slurm.tracked_resources().await?;
    resources.retain(|resource| {
        let whole = &resource.name;
        let (kind, name) = whole.split_once('/').unwrap_or((whole, ""));
        (conditions.allows("Types", kind) || conditions.allows("Types", whole))
            && conditions.allows("Name", name)
            && conditions.allows("Ids", &resource.id.to_string())
            // This one only marks where the ids of a site's own resources start.
            && kind != "dynamic_offset"
    });
    let rows = resources.iter().map(|resource| Row {
        resource: Some(resource),
        ..Row::default()
    });
    print(session, &columns, rows)
}

pub async fn wckeys(session: &Session, words: &Words) -> Result<ExitCode> {
    let conditions = Conditions::read(&conditions::WCKEYS, words.all())?;
    let columns = columns(session, &conditions, "Name,Cluster,User", WCKEY_FIELDS)?;
    let mut wckeys = session.slurm.wckeys().await?;
    wckeys.retain(|wckey| {
        conditions.allows("WCKeys", &wckey.name)
            && conditions.allows("Clusters", &wckey.cluster)
            && conditions.allows("Users", &wckey.user)
            && conditions.allows("Ids", &wckey.id.to_string())
    });
    let rows = wckeys.iter().map(|wckey| Row {
        wckey: Some(wckey),
        ..Row::default()
    });
    print(session, &columns, rows)
}

async fn confirm_without_associations(session: &Session) -> Result<bool> {
    let question = "You requested options that are only valid when querying with the withassoc \
        option.\nAre you sure you want to continue?";
    let is_confirmed = session.confirm(question).await?;
    if !is_confirmed {
        output::line("Aborted")?;
    }
    Ok(is_confirmed)
}

type Groups<'a> = HashMap<&'a str, Vec<&'a Association>>;

fn grouped<'a>(rows: &'a [Association], name: fn(&Association) -> Option<&str>) -> Groups<'a> {
    let mut groups = Groups::new();
    for row in rows {
        if let Some(name) = name(row) {
            groups.entry(name).or_default().push(row);
        }
    }
    groups
}

/// What their associations tell of some users, which spares a listing of all.
async fn users_named(
    slurm: &Client,
    names: &[String],
    associations: &[Association],
    needs_level: bool,
) -> Result<Vec<User>> {
    let (cluster, mut users) = (slurm.cluster_name().await?, Vec::new());
    for name in names.iter().filter(|name| !name.is_empty()) {
        let is_own = |row: &&Association| row.user.as_ref().is_some_and(|user| is_same(user, name));
        let own = || associations.iter().filter(is_own);
        let stored_name = own().find_map(|row| row.user.clone());
        let mut user = User::default();
        if needs_level || stored_name.is_none() {
            let Some(level) = slurm.admin_level(name).await? else {
                continue;
            };
            user.admin_level = level;
        }
        let defaults = own().filter(|row| row.is_default);
        let default = defaults.min_by_key(|row| row.cluster != cluster);
        user.default_account = default.map(|row| row.account.clone());
        user.name = stored_name.unwrap_or_else(|| name.to_ascii_lowercase());
        users.push(user);
    }
    users.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(users)
}

fn columns(
    session: &Session,
    conditions: &Conditions,
    by_default: &str,
    fields: &'static [Field<Value>],
) -> Result<Columns<Value>> {
    let typed = conditions.names("Format").join(",");
    let list = if typed.is_empty() { by_default } else { &typed };
    let columns = Columns::parse(list, fields, session.release, session.style.clone());
    columns.map_err(|name| anyhow!("this stand-in has no field {name:?}"))
}

fn print<'a>(
    session: &Session,
    columns: &Columns<Value>,
    rows: impl Iterator<Item = Row<'a>>,
) -> Result<ExitCode> {
    columns.print(session.has_header, rows, |field, row| {
        (field.value)(row).into()
    })?;
    Ok(ExitCode::SUCCESS)
}
