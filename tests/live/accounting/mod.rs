//! Accounting, against sacct, sreport and sshare.

mod grouped;
mod past;
mod present;
#[path = "../../accounting/truth.rs"]
mod truth;

use slurmrest::Client;

use crate::common::Row;
use crate::support::Site;

/// A client for each API version of the site.
fn clients(site: &Site, user: &str) -> Vec<(u8, Client)> {
    let client = |&api: &u8| (api, crate::jobs::client(site, user, api));
    site.suite.apis().iter().map(client).collect()
}

fn sacct(site: &Site, arguments: &str) -> Vec<Row> {
    site.table(&format!(
        "SLURM_TIME_FORMAT=%s sacct -aDP --noconvert {arguments} -o jobid,jobidraw,jobname,user,\
         account,partition,qos,state,exitcode,submit,start,end,elapsedraw,timelimit,totalcpu,\
         maxrss,alloctres,tresusageintot"
    ))
}
