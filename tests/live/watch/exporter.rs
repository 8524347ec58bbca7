//! The exporter, against slurmctld's own metrics, Slurm's commands, promtool and Prometheus.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use slurmrest::model::Tres;

use super::{
    scrape::{self, Exporter, Running, Samples, up, withheld},
    side_by_side, site,
};
use crate::{
    common::{self, jwt},
    support::{Daemon, Site, Suite, wait_until},
};

const CONF: &str = "
Licenses=matlab:5
EnforcePartLimits=NO
NodeName=card NodeAddr=127.0.0.41 Port=1 CPUs=8 RealMemory=8000 MemSpecLimit=1000 CoreSpecCount=1 Gres=gpu:2 State=DOWN
NodeName=later NodeAddr=127.0.0.42 Port=1 CPUs=4 RealMemory=2000 State=FUTURE
NodeName=off NodeAddr=127.0.0.43 Port=1 CPUs=4 RealMemory=2000 Gres=gpu:b:3 State=DOWN
PartitionName=cards Nodes=card,later,off";

/// `head` has two models, and shards on every GPU.
const GRES: &str = "
NodeName=head Name=gpu Type=a File=/dev/null
NodeName=head Name=gpu Type=a File=/dev/zero
NodeName=head Name=gpu Type=b File=/dev/random
NodeName=head Name=gpu Type=b File=/dev/urandom
NodeName=head Name=shard Count=16";

const RESERVATIONS: &str = "
scontrol create reservation=course StartTime=now+1day Duration=60 Accounts=teaching Nodes=cn002
scontrol create reservation=repair StartTime=now Duration=60 Users=root Flags=MAINT,IGNORE_JOBS Nodes=cn[003-004]";

/// A hierarchical resource, of which a job on `head` draws from the first two layers.
const ADD_LAYERS: &str = r#"cat >/etc/slurm/resources.yaml <<END
- resource: power
  mode: MODE_2
  layers:
    - {nodes: ["card,head"], count: 24}
    - {nodes: [head], count: 16}
    - {nodes: [card], count: 12}
END"#;

const JOBS: &str = "
sbatch -c 2 --mem 1G -L matlab:2 --wrap 'sleep 600'
sbatch --array 1-9%1 --wrap 'sleep 600'
sbatch --hold --array 1-4 --wrap true
sbatch --hold -p batch -N 3 --wrap true
sbatch --wrap 'exit 3'
sbatch --wrap true
scancel $(sbatch --parsable --hold --array 1-3 --wrap true)";

/// Slurm's metrics that the exporter lacks.
const LEFT_OUT: &str = "slurm_partition_jobs_max_job_nodes";
/// Slurm's metrics whose values are wrong, or change between any two readings.
const NOT_COMPARED: [&str; 7] = [
    "slurm_partition_jobs_wait_part_node_limit",
    "slurm_node_memory_free_bytes",
    "slurm_sched_stats_timestamp",
    "slurm_server_thread_cnt",
    "slurm_agent",
    "slurm_bf_active",
    "slurm_slurmdbd_queue_size",
];

const TOKEN_LIFE: i64 = 10;

/// Most of the time goes to waiting for Prometheus, so the releases run side by side.
#[test]
fn the_exporter_agrees_with_slurm_and_survives_restarts() {
    side_by_side(export);
}

#[tokio::main]
async fn export(suite: Suite) {
    let has_own_metrics = suite == Suite::Forky;
    let mut site = site(suite)
        .append("slurm.conf", CONF)
        .edit("slurm.conf", "GresTypes=gpu", "GresTypes=gpu,shard")
        .edit(
            "slurm.conf",
            "RealMemory=16000",
            "RealMemory=16000 Gres=gpu:a:2,gpu:b:2,shard:16",
        )
        .replace("gres.conf", GRES);
    if has_own_metrics {
        // The scheduler's figures can be compared only while it rests.
        let conf = "MetricsType=metrics/openmetrics
            SchedulerParameters=bf_interval=5,batch_sched_delay=0,sched_interval=5";
        site = site
            .append("slurm.conf", conf)
            .append("accounts.sh", ADD_LAYERS);
    }
    let site = site.start();
    site.sh_as("physicist", JOBS);
    site.sh("scontrol update NodeName=cn001 State=DRAIN Reason=test");
    site.sh(RESERVATIONS);
    site.sh("sacctmgr -i modify account physics set GrpTRESMins=cpu=1000000,gres/gpu=50000");

    let folder = tempfile::tempdir().unwrap();
    let exporter = Exporter::start(
        site.slurmrest("root"),
        "--interval=250ms --listing-interval=1s",
    );
    agrees_with_commands(&site, &exporter).await;
    if has_own_metrics {
        agrees_with_slurmctld(&site, &exporter).await;
        has_each_layer_of_a_resource(&site, &exporter).await;
    }
    has_gpus_reservations_and_allocations(&site, &exporter).await;
    passes_promtool(&exporter, folder.path()).await;
    drop(exporter);
    is_scraped_across_restarts(&site, folder.path()).await;
    shows_no_more_than_slurm(&site).await;
}

async fn shows_no_more_than_slurm(site: &Site) {
    site.sh("sacctmgr -i modify user engineer set AdminLevel=Operator");
    for private_data in ["", "jobs,usage,reservations", "nodes", "partitions"] {
        if !private_data.is_empty() {
            site.sh(&format!(
                "sed -i /^PrivateData/d $SLURM_CONF; echo PrivateData={private_data} >>$SLURM_CONF"
            ));
            site.restart_daemon(Daemon::Slurmctld);
        }
        let topics = [
            ("jobs", "slurm_user_jobs{", "squeue -ho %u | grep physicist"),
            ("nodes", "slurm_node_cpus{", "sinfo -hN | grep head"),
            ("partitions", "slurm_partitions", "scontrol show partition"),
            ("shares", "slurm_fairshare", "sshare -a | grep physicist"),
            ("shares", "slurm_allocation", "sshare -a | grep physicist"),
            ("nodes", "slurm_model_gpus", "sinfo -hN | grep head"),
            (
                "reservations",
                "slurm_reservation",
                "scontrol show reservation | grep course",
            ),
        ];
        let topics = topics.map(|(source, metric, command)| {
            let is_shown = site.try_sh_as("guest", command).code == Some(0);
            (source, metric, is_shown)
        });
        for user in ["root", "engineer", "chemist"] {
            let exporter = Exporter::start(site.slurmrest(user), "--interval=1s");
            exporter.when(&up("scheduler"), 1.0).await;
            let samples = exporter.when(&up("jobs"), 1.0).await;
            // Nothing tells an operator what others see, until the settings can be read.
            let can_tell = user != "engineer" || site.suite.apis().contains(&45);
            for (source, metric, is_shown) in topics {
                let is_served = samples.keys().any(|name| name.starts_with(metric));
                let is_read = samples.get(&up(source)) == Some(&1.0);
                let is_offered = source != "shares" || site.suite.apis().last() >= Some(&40);
                let case = format!("{source} for {user} under {private_data:?}");
                assert_eq!(is_served, is_shown && can_tell && is_offered, "{case}");
                let is_withheld = samples.contains_key(&withheld(source));
                assert_eq!(is_withheld, is_read && !is_served, "{case}");
            }
        }
    }
}

async fn agrees_with_commands(site: &Site, exporter: &Exporter) {
    exporter.when("slurm_jobs_finished", 3.0).await;
    let waiting = r#"slurm_jobs_pending_by_reason{partition="solo",reason="JobArrayTaskLimit"}"#;
    exporter.when(waiting, 8.0).await;
    let samples = exporter.when("slurm_nodes_mixed", 1.0).await;
    let mut commands = vec![
        ("slurm_jobs_running", "squeue -aht R | wc -l"),
        ("slurm_jobs_pending", "squeue -ahrt PD | wc -l"),
        ("slurm_jobs_hold", "squeue -ahro %r | grep -c JobHeld"),
        (waiting, "squeue -ahro %r | grep -c JobArrayTaskLimit"),
        (
            "slurm_nodes_drained",
            "sinfo -ahN -t drained -o %N | sort -u | wc -l",
        ),
        ("slurm_partitions", "scontrol -ao show partition | wc -l"),
        (
            r#"slurm_node_cpus_alloc{node="head"}"#,
            "sinfo -hn head -o %C | cut -d/ -f1",
        ),
        (
            r#"slurm_node_memory_bytes{node="head"}"#,
            "echo $(($(sinfo -hn head -o %m) << 20))",
        ),
        (
            r#"slurm_licenses_used{license="matlab"}"#,
            r"scontrol show lic matlab | grep -oP 'Used=\K\d+'",
        ),
        (
            "slurm_sdiag_jobs_submitted",
            r"sdiag | grep -oP 'Jobs submitted: \K\d+'",
        ),
    ];
    if site.suite == Suite::Bookworm {
        assert!(!samples.contains_key("slurm_nodes_future"));
        commands.push(("slurm_nodes", "scontrol -ao show node | wc -l"));
    } else {
        commands.push(("slurm_nodes", "scontrol -aoF show node | wc -l"));
        commands.push(("slurm_nodes_future", "sinfo -ahNF -t future | wc -l"));
        commands.push((
            r#"slurm_fairshare_shares_ratio{account="physics",username="",partition=""}"#,
            "sshare -nP -A physics -o NormShares | head -1",
        ));
    }
    // Each source has its own poll, so one may still be behind another.
    for (name, command) in commands {
        wait_until(&format!("{name} equals `{command}`"), async || {
            let expected: f64 = site.sh(command).parse().unwrap();
            let found = exporter.samples().await.remove(name);
            found.is_some_and(|found| (found - expected).abs() < 1e-6)
        })
        .await;
    }
}

async fn has_gpus_reservations_and_allocations(site: &Site, exporter: &Exporter) {
    let ids = site.sh_as(
        "physicist",
        "for gres in gpu:a:2 shard:1; do sbatch --parsable -t 60 --gres=$gres --wrap 'sleep 600'; done",
    );
    let samples = exporter
        .when(r#"slurm_model_gpus_alloc{model="b"}"#, 1.0)
        .await;
    let used = site.sh("sinfo -hn head -O gresused:200");
    assert!(
        used.contains("gpu:a:2(") && used.contains("gpu:b:0(") && used.contains("shard:b:1("),
        "{used}"
    );
    for (name, value) in [
        (r#"slurm_model_gpus_alloc{model="a"}"#, 2.0),
        (r#"slurm_model_gpus_idle{model="a"}"#, 0.0),
        (r#"slurm_model_gpus{model="b"}"#, 5.0),
        (r#"slurm_model_gpus_idle{model="b"}"#, 1.0),
        (r#"slurm_model_gpus_unavailable{model="b"}"#, 3.0),
        (
            r#"slurm_partition_model_gpus{partition="cards",model="b"}"#,
            3.0,
        ),
        (
            r#"slurm_partition_model_gpus{partition="cards",model=""}"#,
            2.0,
        ),
        ("slurm_reservations", 2.0),
        ("slurm_reservations_active", 1.0),
    ] {
        assert_eq!(samples.get(name), Some(&value), "{name}");
    }

    for row in site.show("reservation") {
        let seconds = |key| site.sh(&format!("date -d {} +%s", &row[key]));
        let is_set = |is_so: bool| u8::from(is_so).to_string();
        let cpus = row["TRES"].parse::<Tres>().unwrap().cpus().unwrap();
        for (metric, value) in [
            ("active", is_set(row["State"] == *"ACTIVE")),
            ("maint", is_set(row["Flags"].contains("MAINT"))),
            ("start_time_seconds", seconds("StartTime")),
            ("end_time_seconds", seconds("EndTime")),
            ("nodes", row["NodeCnt"].to_owned()),
            ("cpus", cpus.to_string()),
        ] {
            let name = &row["ReservationName"];
            let name = format!(r#"slurm_reservation_{metric}{{reservation="{name}"}}"#);
            assert_eq!(samples[&name].to_string(), value, "{name}");
        }
    }

    if site.suite != Suite::Bookworm {
        // Fair share is polled rarely, so only a new exporter has these jobs.
        let sshare = || {
            site.table("sshare -P -A physics -o GrpTRESMins,GrpTRESRaw,TRESRunMins")
                .remove(0)
        };
        wait_until("the allocation equals sshare's", async || {
            let exporter = Exporter::start(site.slurmrest("root"), "--interval=1s");
            let (samples, row) = (exporter.when(&up("shares"), 1.0).await, sshare());
            ["cpu", "gres/gpu"].iter().all(|resource| {
                let [limit, used, running] =
                    ["GrpTRESMins", "GrpTRESRaw", "TRESRunMins"].map(|column| {
                        let minutes = row[column].parse::<Tres>().unwrap().get(resource);
                        minutes.unwrap() as f64 * 60.0
                    });
                let found = ["limit", "used", "running", "available"].map(|name| {
                    let labels = format!(
                        r#"account="physics",username="",partition="",resource="{resource}""#
                    );
                    samples[&format!("slurm_allocation_{name}_seconds{{{labels}}}")]
                });
                running > 0.0 && found == [limit, used, running, limit - used - running]
            })
        })
        .await;
    }
    site.sh(&format!("scancel {}", ids.replace('\n', " ")));
    exporter.when("slurm_jobs_running", 2.0).await;
}

async fn agrees_with_slurmctld(site: &Site, exporter: &Exporter) {
    let own = || {
        scrape::samples(&site.sh(
            r"for page in jobs nodes partitions scheduler jobs-users-accts; do
                exec 3<>/dev/tcp/127.0.0.1/6817
                printf 'GET /metrics/%s HTTP/1.1\r\nHost: head\r\nConnection: close\r\n\r\n' $page >&3
                cat <&3
            done",
        ))
    };
    let mut found = Vec::new();
    for _ in 0..60 {
        let (theirs, ours) = (own(), exporter.samples().await);
        assert!(theirs.len() > 1000, "slurmctld should serve its metrics");
        found = differences(&theirs, &ours);
        if found.is_empty() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(400)).await;
    }
    panic!("{}", found.join("\n"));
}

async fn has_each_layer_of_a_resource(site: &Site, exporter: &Exporter) {
    let id = site.sh("sbatch --parsable --resources=power:3 --wrap 'sleep 600'");
    let name = |metric, nodes: &str| format!(r#"{metric}{{license="power",layer="{nodes}"}}"#);
    let samples = exporter
        .when(&name("slurm_licenses_used", "head"), 3.0)
        .await;
    let mut layers = site.show("licenses");
    layers.retain(|layer| layer["LicenseName"] == *"power");
    assert_eq!(layers.len(), 3);
    for layer in layers {
        for (metric, key) in [("slurm_licenses", "Total"), ("slurm_licenses_used", "Used")] {
            assert_eq!(
                samples[&name(metric, &layer["Nodes"])].to_string(),
                layer[key]
            );
        }
    }
    site.sh(&format!("scancel {id}"));
    exporter.when("slurm_jobs_running", 2.0).await;
}

fn differences(theirs: &Samples, ours: &Samples) -> Vec<String> {
    let differs = |(name, &value): (&String, &f64)| {
        let found = ours.get(name).copied();
        let is_unreported = name.starts_with("slurm_node_memory_free") && value == 0.0;
        // slurmctld sends mebibytes under these names.
        let unit = if name.contains("_bytes") { 1 << 20 } else { 1 };
        let is_right = name.starts_with(LEFT_OUT)
            || is_unreported && found.is_none()
            || NOT_COMPARED.iter().any(|start| name.starts_with(start)) && found.is_some()
            || found == Some(value * f64::from(unit));
        (!is_right).then(|| format!("{name} is {found:?}, and slurmctld says {value}"))
    };
    theirs.iter().filter_map(differs).collect()
}

async fn passes_promtool(exporter: &Exporter, folder: &Path) {
    let page = folder.join("metrics");
    fs::write(&page, scrape::get(&exporter.url).await.unwrap()).unwrap();
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "metrics"]);
    common::run(promtool.stdin(File::open(page).unwrap())).success();
}

async fn is_scraped_across_restarts(site: &Site, folder: &Path) {
    let (key, token_file) = (fs::read(site.key_file()).unwrap(), folder.join("token"));
    let write_token = |expiry: i64| {
        let claims = json!({"sun": "root", "iat": jwt::now(), "exp": expiry});
        fs::write(folder.join("next"), jwt::sign(&key, &claims)).unwrap();
        fs::rename(folder.join("next"), &token_file).unwrap();
    };
    let mut command = common::slurmrest();
    command.env("SLURMRESTD_URL", site.url());
    command.env("SLURM_JWT_FILE", &token_file);
    let expiry = jwt::now() + TOKEN_LIFE;
    write_token(expiry);
    let exporter = Exporter::start(command, "--interval=250ms");
    let prometheus = Prometheus::start(&exporter, folder);
    exporter.when(&up("jobs"), 1.0).await;

    write_token(expiry + 3600);
    prometheus.wait_for("slurm_jobs_running", 2).await;
    wait_until("the first token expires", async || jwt::now() > expiry + 1).await;
    site.sh_as("chemist", "sbatch --wrap 'sleep 600'");
    prometheus.wait_for("slurm_jobs_running", 3).await;

    site.stop_daemon(Daemon::Slurmctld);
    prometheus.wait_for(&up("jobs"), 0).await;
    site.start_daemon(Daemon::Slurmctld);
    site.sh_as("chemist", "sbatch --wrap 'sleep 600'");
    prometheus.wait_for("slurm_jobs_running", 4).await;
    prometheus.wait_for(&up("jobs"), 1).await;

    // No scrape failed, and none showed fewer jobs than were running.
    prometheus.wait_for("min_over_time(up[1h])", 1).await;
    prometheus
        .wait_for("resets(slurm_jobs_running[1h])", 0)
        .await;
    let gaps = "count_over_time(up[1h]) - count_over_time(slurm_jobs_running[1h])";
    prometheus.wait_for(gaps, 0).await;
}

struct Prometheus {
    address: String,
    _process: Running,
}

impl Prometheus {
    fn start(exporter: &Exporter, folder: &Path) -> Self {
        let config = json!({"scrape_configs": [{
            "job_name": "slurm",
            "scrape_interval": "2s",
            "static_configs": [{"targets": [exporter.url.split('/').nth(2)]}],
        }]});
        fs::write(folder.join("prometheus.yml"), config.to_string()).unwrap();
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let address = free.unwrap().to_string();
        let mut command = Command::new("prometheus");
        command.current_dir(folder).stderr(Stdio::null());
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.args(["--web.listen-address", &address]);
        Self {
            _process: Running(command.spawn().expect("Prometheus should be installed")),
            address,
        }
    }

    async fn wait_for(&self, query: &str, value: u32) {
        let encoded =
            percent_encoding::utf8_percent_encode(query, percent_encoding::NON_ALPHANUMERIC);
        let url = format!("http://{}/api/v1/query?query={encoded}", self.address);
        wait_until(&format!("Prometheus has {query} = {value}"), async || {
            let reply = scrape::get(&url).await.unwrap_or_default();
            let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
            reply["data"]["result"][0]["value"][1].as_str() == Some(&value.to_string())
        })
        .await;
    }
}
