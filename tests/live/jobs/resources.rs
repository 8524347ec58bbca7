//! What the recordings lack: licences in use, hidden nodes, and `sdiag`.

use slurmrest::{ErrorKind, model::JobSpec};

use super::client;
use crate::support::{Site, Suite, on_each_release, wait_until};

on_each_release!(resources_equal_scontrol);

async fn resources_equal_scontrol(suite: Suite) {
    let conf = "Licenses=matlab:5\nNodeName=secret NodeAddr=127.0.0.31 State=DOWN\n\
                PartitionName=unlisted Nodes=secret Hidden=YES";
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
        assert_eq!(
            course
                .flags
                .iter()
                .map(|flag| flag.as_str())
                .collect::<Vec<_>>(),
            row.list("Flags"),
            "v{api}"
        );

        match slurm.licenses().await {
            Ok(licenses) => {
                let (matlab, row) = (&licenses[0], &site.show("licenses")[0]);
                let counts = [matlab.total, matlab.used, matlab.free].map(|it| it.to_string());
                assert_eq!(counts, ["Total", "Used", "Free"].map(|name| &row[name]));
                assert_eq!((matlab.name.as_str(), matlab.used), ("matlab", 2));
            }
            Err(error) => assert_eq!((api, error.kind()), (37, ErrorKind::Unsupported)),
        }

        let (diagnostics, sdiag) = (slurm.diagnostics().await.unwrap(), site.sh("sdiag"));
        let said = |label: &str| {
            sdiag
                .split_once(label)
                .unwrap()
                .1
                .split_whitespace()
                .next()
                .unwrap()
        };
        assert_eq!(
            diagnostics.jobs_submitted.to_string(),
            said("Jobs submitted:")
        );
        assert_eq!(diagnostics.jobs_started.to_string(), said("Jobs started:"));
        let submissions = diagnostics.rpcs_by_type.map(|rpcs| {
            rpcs.iter()
                .find(|it| it.name == "REQUEST_SUBMIT_BATCH_JOB")
                .unwrap()
                .count
        });
        assert_eq!(submissions, (api > 37).then_some(1));
    }
}
