//! What the recordings lack: licences in use, hidden nodes, `sdiag`, and jobs that use defaults.

use slurmrest::{
    ErrorKind,
    model::{JobFilter, JobId, JobSpec, Steps},
};

use super::client;
use crate::support::{Daemon, Site, Suite, on_each_release, wait_until};

on_each_release!(resources_equal_scontrol);

async fn resources_equal_scontrol(suite: Suite) {
    let conf = "Licenses=matlab:5\nNodeName=secret NodeAddr=127.0.0.31 State=DOWN\n\
                PartitionName=unlisted Nodes=secret Hidden=YES\n\
                SchedulerParameters=batch_sched_delay=0";
    let site = Site::builder(suite).append("slurm.conf", conf).start();
    let spec = JobSpec::command("sleep 600")
        .partition("open")
        .output("none")
        .option("time", 10)
        .option("licenses", "matlab:2");
    site.client("physicist").await.submit(spec).await.unwrap();
    wait_until("the job runs", async || {
        site.sh("squeue -h -o %T") == "RUNNING"
    })
    .await;
    site.sh("scontrol create reservation ReservationName=course StartTime=now+1day Duration=60 Accounts=teaching Nodes=head Flags=DAILY");

    for &api in suite.apis() {
        let slurm = client(&site, "physicist", api);
        // The lab's nodes change state as they register, so compare at a moment when none does.
        let (mut nodes, mut shown) = (Vec::new(), Vec::new());
        wait_until("the nodes hold still", async || {
            let before = site.show("node");
            nodes = slurm.nodes().await.unwrap();
            shown = site.show("node");
            before
                .iter()
                .map(|row| &row["State"])
                .eq(shown.iter().map(|row| &row["State"]))
        })
        .await;
        assert_eq!(nodes.len(), shown.len(), "v{api}");
        for (node, row) in nodes.iter().zip(&shown) {
            let flags = node.state_flags.iter().map(|flag| format!("+{flag}"));
            assert_eq!(node.name, row["NodeName"]);
            assert_eq!(
                node.state.to_string() + &flags.collect::<String>(),
                row["State"],
                "v{api}"
            );
            assert_eq!(node.allocated_cpus.to_string(), row["CPUAlloc"]);
            assert_eq!(node.allocated_memory.mib().to_string(), row["AllocMem"]);
            assert_eq!(node.tres_allocated, row["AllocTRES"].parse().unwrap());
        }
        assert!(nodes.iter().any(|node| node.partitions == ["unlisted"]));

        let (course, row) = (
            &slurm.reservations().await.unwrap()[0],
            &site.show("reservation")[0],
        );
        assert_eq!(course.accounts, row.list("Accounts"));
        let flags = Vec::from_iter(course.flags.iter().map(|flag| flag.as_str()));
        assert_eq!(flags, row.list("Flags"), "v{api}");

        match slurm.licenses().await {
            Ok(licenses) => {
                let (matlab, row) = (&licenses[0], &site.show("licenses")[0]);
                let counts =
                    [matlab.total, matlab.used, matlab.free].map(|count| count.to_string());
                assert_eq!(counts, ["Total", "Used", "Free"].map(|name| &row[name]));
                assert_eq!((matlab.name.as_str(), matlab.used), ("matlab", 2));
            }
            Err(error) => assert_eq!((api, error.kind()), (37, ErrorKind::Unsupported)),
        }

        let (diagnostics, sdiag) = (slurm.diagnostics().await.unwrap(), site.sh("sdiag"));
        let said = |label: &str| {
            let (_, rest) = sdiag.split_once(label).unwrap();
            rest.split_whitespace().next().unwrap()
        };
        assert_eq!(
            diagnostics.jobs_submitted.to_string(),
            said("Jobs submitted:")
        );
        assert_eq!(diagnostics.jobs_started.to_string(), said("Jobs started:"));
        let submissions = diagnostics.rpcs_by_type.map(|rpcs| {
            rpcs.iter()
                .find(|rpc| rpc.name == "REQUEST_SUBMIT_BATCH_JOB")
                .unwrap()
                .count
        });
        assert_eq!(submissions, (api > 37).then_some(1));
    }
    output_paths_are_the_files_that_jobs_write(&site).await;
    scattered_tasks_are_all_listed(&site).await;
    a_lost_node_gives_the_exit_status_of_sacct(&site).await;
    owners_are_found_though_the_host_does_not_know_them(&site).await;
}

fn sbatch(site: &Site, user: &str, arguments: &str) -> JobId {
    let id = site.sh_as(
        user,
        &format!("cd ~{user}; sbatch --parsable --time 5 {arguments}"),
    );
    id.parse().unwrap()
}

async fn output_paths_are_the_files_that_jobs_write(site: &Site) {
    let script = "--wrap 'echo out $SLURM_JOB_ID; echo err $SLURM_JOB_ID >&2'";
    let jobs = [
        "-p open",
        "-p hidden --array 1-2",
        "-p open -J named -o %x-%u-%N-%4j.txt -e /tmp/%J.err",
        "-p open --array 3-4 -o %A-%a-%j.txt",
    ];
    let jobs = jobs.map(|options| sbatch(site, "chemist", &format!("{options} {script}")));
    wait_until("accounting has all six ends", async || {
        site.sh("sacct -nX -u chemist -o state | grep -c COMPLETED || true") == "6"
    })
    .await;
    for &api in site.suite.apis() {
        let slurm = client(site, "chemist", api);
        let mut paths = Vec::new();
        for id in jobs {
            let records = slurm.job(id).await.unwrap().into_iter();
            paths.extend(records.map(|job| (job.raw_id, job.standard_output, job.standard_error)));
        }
        if api >= 41 {
            let runs = slurm.job_records(&jobs, Steps::Skip).await.unwrap();
            let recorded = runs
                .into_iter()
                .map(|run| (run.raw_id, run.standard_output, run.standard_error));
            assert_eq!(Vec::from_iter(recorded), paths, "v{api}");
        }
        assert_eq!(paths.len(), 6);
        let checks = paths.into_iter().map(|(number, output, error)| {
            let (output, error) = (output.unwrap(), error.unwrap());
            format!("grep -x 'out {number}' {output}; grep -x 'err {number}' {error};")
        });
        site.sh(&String::from_iter(checks));
    }
}

async fn scattered_tasks_are_all_listed(site: &Site) {
    let indices = Vec::from_iter((1..=300).map(|n| (n * 7 + n * n % 5).to_string()));
    let array = sbatch(
        site,
        "chemist",
        &format!("-H --array {} --wrap true", indices.join(",")),
    );
    let expected = site.sh(&format!("squeue -h -r -j {array} -o %i | sort -t _ -k 2n"));
    for &api in site.suite.apis() {
        let slurm = client(site, "chemist", api);
        let listed = slurm.jobs().await.unwrap().pop().unwrap();
        for job in [listed, slurm.job(array).await.unwrap().remove(0)] {
            let ids = Vec::from_iter(job.ids().map(|id| id.to_string()));
            assert_eq!(ids.join("\n"), expected, "v{api}");
        }
        let array = array.base();
        let absent = slurm.job(JobId::Task { array, index: 2099 }).await;
        assert_eq!(absent.unwrap_err().kind(), ErrorKind::NotFound);
        let last = slurm.job(JobId::Task { array, index: 2100 }).await.unwrap();
        let output = format!("/home/chemist/slurm-{array}_2100.out");
        assert_eq!(last[0].standard_output, Some(output));
    }
}

async fn a_lost_node_gives_the_exit_status_of_sacct(site: &Site) {
    let job = sbatch(site, "chemist", "-p open --no-requeue --wrap 'sleep 600'");
    wait_until("the job runs", async || {
        site.sh(&format!("squeue -h -j {job} -o %T")) == "RUNNING"
    })
    .await;
    site.sh("scontrol update NodeName=head State=DOWN Reason=lost");
    let sacct = || site.sh(&format!("sacct -nPX -j {job} -o state,exitcode"));
    wait_until("accounting has its end", async || {
        sacct().starts_with("NODE_FAIL")
    })
    .await;
    for &api in site.suite.apis() {
        let watcher = client(site, "chemist", api).watcher();
        let status = watcher.wait(job).await.unwrap();
        let ours = format!("{}|{}", status.state, status.exit.unwrap());
        assert_eq!(ours, sacct(), "v{api}");
    }
}

async fn owners_are_found_though_the_host_does_not_know_them(site: &Site) {
    let expected = site.sh("squeue -h -a -t all -u chemist -o %A | sort -n");
    site.sh("sed -i /^chemist:/d /etc/passwd");
    site.restart_daemon(Daemon::Slurmrestd);
    for &api in site.suite.apis() {
        let slurm = client(site, "root", api);
        let jobs = slurm.jobs_matching(JobFilter::default().user("chemist"));
        let mut numbers = Vec::from_iter(jobs.await.unwrap().iter().map(|job| job.raw_id));
        numbers.sort_unstable();
        let numbers = Vec::from_iter(numbers.iter().map(u32::to_string));
        assert_eq!(numbers.join("\n"), expected, "v{api}");
    }
}
