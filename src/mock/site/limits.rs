//! The limits of associations and QOS: one table each, for describing, sending and changing them.

use std::fmt::Display;

use super::settings::Setting;
use crate::{
    mock::wire::Encode,
    model::{AssociationLimits, QosLimits},
};

/// A limit: its names in sacctmgr, its path on the wire, and its place in the model.
pub(in crate::mock) type Entry<'a> = (&'static str, &'static str, &'a mut dyn Field);

pub(in crate::mock) trait Field: Setting + Encode + Display {}

impl<T: Setting + Encode + Display> Field for T {}

macro_rules! table {
    ($($names:literal, $path:literal => $field:expr;)*) => {
        vec![$(($names, $path, &mut $field as &mut dyn Field)),*]
    };
}

pub(in crate::mock) fn of_association(limits: &mut AssociationLimits) -> Vec<Entry<'_>> {
    table! {
        "GrpJobs", "max.jobs.per.count" => limits.grp_jobs;
        "GrpJobsAccrue", "max.jobs.per.accruing" => limits.grp_jobs_accrue;
        "GrpSubmitJobs|GrpSubmit", "max.jobs.per.submitted" => limits.grp_submit_jobs;
        "GrpTRES", "max.tres.total" => limits.grp_tres;
        "GrpTRESMins", "max.tres.group.minutes" => limits.grp_tres_mins;
        "GrpTRESRunMins", "max.tres.group.active" => limits.grp_tres_run_mins;
        "GrpWall", "max.per.account.wall_clock" => limits.grp_wall;
        "MaxJobs", "max.jobs.active" => limits.max_jobs;
        "MaxJobsAccrue", "max.jobs.accruing" => limits.max_jobs_accrue;
        "MaxSubmitJobs|MaxSubmit", "max.jobs.total" => limits.max_submit_jobs;
        "MaxTRES|MaxTRESPerJob", "max.tres.per.job" => limits.max_tres;
        "MaxTRESPerNode", "max.tres.per.node" => limits.max_tres_per_node;
        "MaxTRESMins|MaxTRESMinsPerJob", "max.tres.minutes.per.job" => limits.max_tres_mins;
        "MaxTRESRunMins", "max.tres.minutes.total" => limits.max_tres_run_mins;
        "MaxWall|MaxWallDurationPerJob", "max.jobs.per.wall_clock" => limits.max_wall;
    }
}

/// `is_complete` adds the two limits that came with v0.0.42.
pub(in crate::mock) fn of_qos(limits: &mut QosLimits, is_complete: bool) -> Vec<Entry<'_>> {
    let mut entries = table! {
        "GrpJobs", "limits.max.active_jobs.count" => limits.grp_jobs;
        "GrpJobsAccrue", "limits.max.active_jobs.accruing" => limits.grp_jobs_accrue;
        "GrpTRES", "limits.max.tres.total" => limits.grp_tres;
        "GrpTRESRunMins", "limits.max.tres.minutes.per.qos" => limits.grp_tres_run_mins;
        "GrpWall", "limits.max.wall_clock.per.qos" => limits.grp_wall;
        "MaxJobsPerAccount|MaxJobsPA", "limits.max.jobs.active_jobs.per.account" => limits.max_jobs_per_account;
        "MaxJobsPerUser|MaxJobsPU", "limits.max.jobs.active_jobs.per.user" => limits.max_jobs_per_user;
        "MaxJobsAccruePerAccount", "limits.max.accruing.per.account" => limits.max_jobs_accrue_per_account;
        "MaxJobsAccruePerUser", "limits.max.accruing.per.user" => limits.max_jobs_accrue_per_user;
        "MaxSubmitJobsPerAccount", "limits.max.jobs.per.account" => limits.max_submit_jobs_per_account;
        "MaxSubmitJobsPerUser|MaxSubmitJobs", "limits.max.jobs.per.user" => limits.max_submit_jobs_per_user;
        "MaxTRES|MaxTRESPerJob", "limits.max.tres.per.job" => limits.max_tres;
        "MaxTRESPerAccount|MaxTRESPA", "limits.max.tres.per.account" => limits.max_tres_per_account;
        "MaxTRESPerNode", "limits.max.tres.per.node" => limits.max_tres_per_node;
        "MaxTRESPerUser|MaxTRESPU", "limits.max.tres.per.user" => limits.max_tres_per_user;
        "MaxTRESMins|MaxTRESMinsPerJob", "limits.max.tres.minutes.per.job" => limits.max_tres_mins;
        "MaxTRESRunMinsPerAccount", "limits.max.tres.minutes.per.account" => limits.max_tres_run_mins_per_account;
        "MaxTRESRunMinsPerUser", "limits.max.tres.minutes.per.user" => limits.max_tres_run_mins_per_user;
        "MaxWall|MaxWallDurationPerJob", "limits.max.wall_clock.per.job" => limits.max_wall;
        "MinTRES|MinTRESPerJob", "limits.min.tres.per.job" => limits.min_tres;
    };
    if is_complete {
        entries.extend(table! {
            "GrpSubmitJobs|GrpSubmit", "limits.max.jobs.count" => *limits.grp_submit_jobs.get_or_insert_default();
            "GrpTRESMins", "limits.max.tres.minutes.total" => *limits.grp_tres_mins.get_or_insert_default();
        });
    }
    entries
}
