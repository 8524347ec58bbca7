//! Balances and what a job's steps did, against `sshare` and `sacct`.

use slurmrest::{
    ErrorKind,
    access::Combination,
    model::{Allocation, AssociationFilter, Tres},
};

use super::{assert_kind, if_supported, sbatch, setup::has_shares};
use crate::site::Site;

pub async fn steps(site: &Site) {
    let script = "srun true; srun -J solver sh -c \"sleep 1; exit 4\"; exit 1";
    let id = sbatch(
        site,
        "physicist",
        &format!("--gres=gpu:t4:2 --mem=9000 --wrap '{script}'"),
    );
    site.wait_for(
        &format!("sacct -nP -j {id} -o state | sort | xargs"),
        "COMPLETED FAILED FAILED FAILED",
    );
    let slurm = site.client("physicist").await;
    let step = slurm
        .find_job(id)
        .await
        .unwrap()
        .remove(0)
        .failed_step
        .unwrap();
    assert_eq!(
        format!("{id}.{}|{}", step.id, step.name),
        site.sh(&format!(
            "sacct -nP -j {id} -o jobid,jobname,exitcode | sed -n 's/|4:0$//p'"
        ))
    );
    let parts = slurm.job_allocations(id).await;
    if let Some(parts) = if_supported(!site.is_before("24.05"), parts) {
        let part = |part: &Allocation| {
            let (cores, memory) = (&part.cores[0], part.memory.mib());
            format!("Nodes={} CPU_IDs={cores} Mem={memory}", part.node)
        };
        let shown =
            format!("scontrol -d show job {id} | grep -o 'Nodes=[^ ]* CPU_IDs=.* Mem=[0-9]*'");
        assert_eq!(Vec::from_iter(parts.iter().map(part)), [site.sh(&shown)]);
    }
    if site.is_before("23.02") {
        return;
    }

    // The lab has no GPU to measure, so the figures are put into the database.
    let shown = site.sh(&format!(
        "tres() {{ sacctmgr -nP show tres format=name,id | sed -n \"s/^$1|//p\"; }}
         mariadb slurm_acct_db -e \"update alpha_step_table set tres_usage_in_tot = \
             '1=10,$(tres gpumem)=3221225472,$(tres gpuutil)=150' where step_name = 'solver'\"
         sacct -nP -j {id}.1 -o tresusageintot | grep -o 'gres/gpumem.*util=[0-9]*'"
    ));
    assert_eq!(
        shown.replace("3072M", "3G"),
        "gres/gpumem=3G,gres/gpuutil=150"
    );
    let used = slurm.efficiency(id).await.unwrap().total;
    assert_eq!((used.gpus, used.gpu_efficiency), (Some(2), Some(0.75)));
    assert_eq!(used.gpu_memory.unwrap().to_string(), "3G");
}

/// The job of [`steps`] has used some minutes of memory.
pub async fn balances(site: &Site) {
    site.sh("sacctmgr -i modify account science set GrpTRESMins=cpu=90000,mem=80000000
        sacctmgr -i modify account ops set GrpTRESMins=cpu=5
        sacctmgr -i modify user physicist account=physics set GrpTRESMins=gres/gpu=700 MaxTRESMins=cpu=600");
    let running = sbatch(site, "physicist", "-c 2 --gpus=1 --wrap 'sleep 600'");
    site.wait_for(&format!("squeue -hj {running} -o %T"), "RUNNING");
    let slurm = site.client("physicist").await;
    let user = slurm.access().user("physicist").await.unwrap();
    let limits = user
        .check(Combination::default().partition("open"))
        .limits();
    assert_eq!(
        (
            limits.tres_minutes["cpu"].value,
            limits.allocation["cpu"].value
        ),
        (600, 90_000)
    );

    let chemist = AssociationFilter::default().user("chemist");
    if let Some(rows) = if_supported(has_shares(site), slurm.share_subtree(chemist).await) {
        let accounts = Vec::from_iter(rows.iter().map(|row| &*row.account)).join("\n");
        let shown = "sshare -nP -u chemist -A root,science,chemistry -o account | tr -d ' '";
        assert_eq!(accounts, site.sh(shown));
    }

    let own = AssociationFilter::default().user("physicist");
    if let Some(balances) = if_supported(has_shares(site), slurm.balances(own).await) {
        let lines = site.table("sshare -aP -o account,user,grptresmins,grptresraw,tresrunmins");
        let mut theirs = Vec::new();
        for line in lines.iter().filter(|line| line["Account"].trim() != "ops") {
            let [limits, used, running] = ["GrpTRESMins", "GrpTRESRaw", "TRESRunMins"]
                .map(|column| line[column].parse::<Tres>().unwrap());
            theirs.extend(limits.iter().map(|(name, limit)| {
                let [used, running] = [&used, &running].map(|minutes| minutes.get(name).unwrap());
                format!(
                    "{} {} {name} {limit} {used} {running}",
                    line["Account"].trim(),
                    &line["User"]
                )
            }));
        }
        let ours = balances.rows.iter().map(|row| {
            let (account, user) = (&row.account, row.user.as_deref().unwrap_or_default());
            let (limit, used, running) = (row.limit_minutes, row.used_minutes, row.running_minutes);
            format!("{account} {user} {} {limit} {used} {running}", row.resource)
        });
        assert_eq!(Vec::from_iter(ours), theirs);
        let memory = &balances.rows[1];
        assert!(
            memory.used_minutes > 0 && memory.running_minutes > 0,
            "{memory:?}"
        );
        let unknown = AssociationFilter::default().account("nosuch");
        assert_kind(slurm.balances(unknown).await, ErrorKind::NotFound);
    }
    site.sh("sacctmgr -i modify account science,ops set GrpTRESMins=cpu=-1,mem=-1
        sacctmgr -i modify user physicist account=physics set GrpTRESMins=gres/gpu=-1 MaxTRESMins=cpu=-1");
}
