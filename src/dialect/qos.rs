use reqwest::Method;

use super::wire::{Names, Number, Text, TresList, record};
use crate::{
    Error, ErrorKind, Result, SlurmError, compat,
    model::{ApiVersion, Qos, QosLimits},
    server::Server,
    transport::{Call, errno},
};

/// Every QOS. An item is an error if slurmrestd ended the list there.
pub(crate) fn list(server: &Server) -> Result<Call<Vec<Result<Qos>>>> {
    let (version, request) = server.route(Method::GET, "slurmdb/qos")?;
    let call = Call::list(request, "qos", move |row: Row| {
        if row.is_cut_short() {
            return Some(Err(list_ended_early(&row.name.0)));
        }
        row.into_model(version).map(Ok)
    });
    Ok(call.accept_errors_if(|all, errors| is_dangling_preempt(all, errors)))
}

/// Before 25.05 a deleted QOS stays in the `Preempt` of others, and slurmrestd ends the list in the
/// middle of such a row. Before v0.0.39 it does so under status 200, v0.0.39 gives an error, and
/// later versions give status 500 with no reason.
fn is_dangling_preempt(all: &[Result<Qos>], errors: &[SlurmError]) -> bool {
    let is_about_it = |error: &SlurmError| {
        error
            .number
            .is_none_or(|number| number == errno::INVALID_QOS)
    };
    all.last().is_some_and(Result::is_err) && errors.iter().all(is_about_it)
}

fn list_ended_early(name: &str) -> Error {
    let message = format!(
        "slurmrestd ended the list of QOS early, because qos {name} preempts a deleted QOS; run: {}",
        repair_command(name)
    );
    Error::new(ErrorKind::Decode, message)
}

/// The command that takes deleted QOS out of a preemption list. The list must come from sacctmgr,
/// because slurmrestd shows only the part before the deleted one.
fn repair_command(name: &str) -> String {
    format!("sacctmgr modify qos {name} set Preempt=$(sacctmgr -nP show qos {name} format=preempt)")
}

record! {
    struct Row {
        name: Text = "name",
        id: Number = "id",
        description: Text = "description",
        priority: Number = "priority",
        flags: Names = "flags",
        preempt: Names = "preempt.list",
        preempt_mode: Names = "preempt.mode",
        preempt_exempt_time: Number = "preempt.exempt_time",
        grace_time: Number = "limits.grace_time",
        usage_factor: Number = "usage_factor",
        usage_threshold: Number = "usage_threshold",
        limit_factor: Number = "limits.factor",
        grp_jobs: Number = "limits.max.active_jobs.count",
        grp_jobs_accrue: Number = "limits.max.active_jobs.accruing",
        grp_submit_jobs: Number = "limits.max.jobs.count",
        grp_tres: TresList = "limits.max.tres.total",
        grp_tres_mins: TresList = "limits.max.tres.minutes.total",
        grp_tres_run_mins: TresList = "limits.max.tres.minutes.per.qos",
        grp_wall: Number = "limits.max.wall_clock.per.qos",
        max_jobs_per_account: Number = "limits.max.jobs.active_jobs.per.account",
        max_jobs_per_user: Number = "limits.max.jobs.active_jobs.per.user",
        max_jobs_accrue_per_account: Number = "limits.max.accruing.per.account",
        max_jobs_accrue_per_user: Number = "limits.max.accruing.per.user",
        max_submit_jobs_per_account: Number = "limits.max.jobs.per.account",
        max_submit_jobs_per_user: Number = "limits.max.jobs.per.user",
        max_tres: TresList = "limits.max.tres.per.job",
        max_tres_per_account: TresList = "limits.max.tres.per.account",
        max_tres_per_node: TresList = "limits.max.tres.per.node",
        max_tres_per_user: TresList = "limits.max.tres.per.user",
        max_tres_mins: TresList = "limits.max.tres.minutes.per.job",
        max_tres_run_mins_per_account: TresList = "limits.max.tres.minutes.per.account",
        max_tres_run_mins_per_user: TresList = "limits.max.tres.minutes.per.user",
        max_wall: Number = "limits.max.wall_clock.per.job",
        min_tres: TresList = "limits.min.tres.per.job",
        min_priority_threshold: Number = "limits.min.priority_threshold",
    }
}

impl Row {
    /// These two come after `preempt`, and the database always has them.
    fn is_cut_short(&self) -> bool {
        self.priority.u32().is_none() && self.usage_factor.f64().is_none()
    }

    fn into_model(self, version: ApiVersion) -> Option<Qos> {
        if self.flags.has("DELETED") {
            return None;
        }
        let mode_has_no_name =
            version.has(compat::DEFAULT_PREEMPT_MODE_NAMED) && self.preempt_mode.0.is_empty();
        let sends_every_limit = version.has(compat::EVERY_QOS_LIMIT);
        Some(Qos {
            name: self.name.0,
            id: self.id.count(),
            description: self.description.non_empty(),
            priority: Some(self.priority.count()),
            flags: self.flags.values(&["NOT_SET"]),
            preempt: self.preempt.sorted(),
            preempt_mode: self.preempt_mode.values(&["DISABLED"]),
            preempt_mode_is_hidden: mode_has_no_name,
            preempt_exempt_time: self.preempt_exempt_time.seconds(),
            grace_time: self.grace_time.seconds().unwrap_or_default(),
            usage_factor: self.usage_factor.f64(),
            usage_threshold: self.usage_threshold.f64(),
            limit_factor: self.limit_factor.f64(),
            limits: QosLimits {
                grp_jobs: self.grp_jobs.limit(),
                grp_jobs_accrue: self.grp_jobs_accrue.limit(),
                grp_submit_jobs: sends_every_limit.then(|| self.grp_submit_jobs.limit()),
                grp_tres: self.grp_tres.0,
                grp_tres_mins: sends_every_limit.then_some(self.grp_tres_mins.0),
                grp_tres_run_mins: self.grp_tres_run_mins.0,
                grp_wall: self.grp_wall.minutes().unwrap_or_default(),
                max_jobs_per_account: self.max_jobs_per_account.limit(),
                max_jobs_per_user: self.max_jobs_per_user.limit(),
                max_jobs_accrue_per_account: self.max_jobs_accrue_per_account.limit(),
                max_jobs_accrue_per_user: self.max_jobs_accrue_per_user.limit(),
                max_submit_jobs_per_account: self.max_submit_jobs_per_account.limit(),
                max_submit_jobs_per_user: self.max_submit_jobs_per_user.limit(),
                max_tres: self.max_tres.0,
                max_tres_per_account: self.max_tres_per_account.0,
                max_tres_per_node: self.max_tres_per_node.0,
                max_tres_per_user: self.max_tres_per_user.0,
                max_tres_mins: self.max_tres_mins.0,
                max_tres_run_mins_per_account: self.max_tres_run_mins_per_account.0,
                max_tres_run_mins_per_user: self.max_tres_run_mins_per_user.0,
                max_wall: self.max_wall.minutes().unwrap_or_default(),
                min_tres: self.min_tres.0,
                min_priority_threshold: self.min_priority_threshold.u32(),
            },
        })
    }
}
