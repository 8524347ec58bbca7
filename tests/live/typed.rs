//! The typed versions against real Slurm.

#[path = "../typed/operations/mod.rs"]
mod operations;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slurmrest::{Client, ErrorKind, auth::TokenSource, model::Timestamp};

use self::operations::{Arguments, Operation};
use crate::support::{Site, Suite, on_each_release, wait_until};

on_each_release!(every_version_reads_and_writes);

async fn every_version_reads_and_writes(suite: Suite) {
    let builder = Site::builder(suite).append("slurm.conf", "Licenses=solver:3");
    let site = builder.append("slurmdbd.conf", "TrackWCKey=yes").start();
    site.sh("sacctmgr -i add user chemist wckey=lasers");
    site.workload();
    let token = TokenSource::fixed(site.token("root"));
    let client = Client::builder(site.url())
        .token(token)
        .connect()
        .await
        .unwrap();
    let version = |api| Version {
        site: &site,
        client: client.clone(),
        api,
    };

    for version in suite.apis().iter().copied().map(version) {
        version.every_read_is_fully_declared().await;
        version.lists_match_slurms_commands().await;
        version.filters_are_honoured().await;
        version.submits_and_cancels().await;
        version.an_unknown_name_is_not_found().await;
        version.a_write_erases_and_crashes_nothing().await;
        version.writes_to_the_database().await;
        if version.api >= 40 {
            version.filters_that_slurm_ignores_are_applied().await;
            version.a_refused_update_may_have_applied().await;
            version.cancels_only_what_its_filter_names().await;
        }
    }
    assert_eq!(
        site.sh("grep -c 'exited with' /lab/run/slurmrestd.log || true"),
        "0"
    );
    if let Some(&api @ 40..) = suite.apis().last() {
        site.restart_slurmrestd_with(&format!("-d v0.0.{api}+complex"));
        version(api).every_read_is_fully_declared().await;
    }
}

struct Version<'a> {
    site: &'a Site,
    client: Client,
    api: u8,
}

impl Version<'_> {
    async fn every_read_is_fully_declared(&self) {
        let changes_state = |name| ["get_job_requeue", "get_reconfigure"].contains(&name);
        let reads = operations::of(self.api).filter(|operation| operation.method == "GET");
        let mut faults = Vec::new();
        for read in reads.filter(|read| !changes_state(read.name)) {
            let fault = match read.call(&self.client, self.arguments_for(read)).await {
                Ok(reply) if reply.json.is_null() => Some("nothing has changed since 1970".into()),
                Ok(reply) => reply.undeclared().map(|keys| format!("undeclared {keys}")),
                Err(error) => Some(error.to_string()),
            };
            faults.extend(fault.map(|fault| format!("v{} {}: {fault}", self.api, read.name)));
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }

    /// Names something that the site has.
    fn arguments_for(&self, read: &Operation) -> Arguments {
        let segment = match read.route.trim_end_matches("/{}") {
            "slurm/job" | "slurm/resources" => "5",
            "slurm/node" => "head",
            "slurm/partition" => "gpu",
            "slurm/reservation" => "maintenance",
            "slurmdb/account" => "physics",
            "slurmdb/cluster" => &self.site.cluster,
            "slurmdb/job" | "slurmdb/wckey" => "1",
            "slurmdb/qos" => "debug",
            "slurmdb/user" => "chemist",
            _ => "",
        };
        let input = match read.name {
            "get_db_association" => self.association("physics", "physicist"),
            _ => Value::Null,
        };
        Arguments {
            segment: segment.into(),
            input,
            time: Timestamp::default(),
        }
    }

    async fn lists_match_slurms_commands(&self) {
        let qos = if self.api < 39 { "QOS" } else { "qos" };
        for (read, key, command) in [
            ("get_nodes", "nodes", "sinfo -haNo %N"),
            (
                "get_db_accounts",
                "accounts",
                "sacctmgr -nP show account format=account",
            ),
            ("get_db_qos", qos, "sacctmgr -nP show qos format=name"),
            (
                "get_db_users",
                "users",
                "sacctmgr -nP show user format=user",
            ),
        ] {
            let reply = self.call(read, "", Value::Null).await;
            assert_eq!(
                column(&reply[key], "name"),
                self.lines(command),
                "v{} {read}",
                self.api
            );
        }
    }

    async fn filters_are_honoured(&self) {
        let (start, end) = ("2001-01-01T00:00:00Z", "2037-01-01T00:00:00Z");
        let states = match self.api {
            37 => json!([5, 4]),
            _ => json!(["FAILED", "CANCELLED"]),
        };
        let window = json!({"state": states, "account": ["chemistry", "teaching"],
                            "start_time": start, "end_time": end, "skip_steps": true});
        let sacct =
            "sacct -naXP -o jobname -s FAILED,CANCELLED -A chemistry,teaching -S 2001-01-01 -E now";
        let jobs = &self.call("get_db_jobs", "", window).await["jobs"];
        assert_eq!(column(jobs, "name"), self.lines(sacct), "v{}", self.api);
        assert_eq!(jobs[0]["steps"], json!([]), "v{}", self.api);

        let two = self
            .call("get_db_jobs", "", json!({"step": ["1", "2"]}))
            .await;
        assert_eq!(
            column(&two["jobs"], "name"),
            self.lines("sacct -nXP -o jobname -j 1,2")
        );
    }

    async fn filters_that_slurm_ignores_are_applied(&self) {
        for (query, options) in [
            (json!({"accounts": ["Teaching"]}), "-A teaching"),
            (
                json!({"users": ["chemist", "student"]}),
                "-u chemist,student",
            ),
            (
                json!({"accounts": ["teaching", "ops"], "users": ["physicist"]}),
                "-A teaching,ops -u physicist",
            ),
        ] {
            let shares = &self.call("get_shares", "", query).await["shares"]["shares"];
            let ids = shares
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["id"].to_string());
            let sshare = self.lines(&format!("sshare -anP -o id {options}"));
            assert_eq!(
                ids.collect::<BTreeSet<_>>(),
                sshare,
                "v{} {options}",
                self.api
            );
        }
        let jobs = self
            .call("get_db_jobs", "", json!({"reservation": ["nosuch"]}))
            .await;
        assert_eq!(jobs["jobs"], json!([]));
    }

    async fn an_unknown_name_is_not_found(&self) {
        for name in [
            "get_node",
            "get_reservation",
            "post_node",
            "delete_node",
            "delete_reservation",
        ] {
            // Up to 24.11 the route that deletes a reservation is not served.
            let is_served = name != "delete_reservation" || self.site.suite == Suite::Forky;
            if is_served && operations::find(self.api, name).is_some() {
                let input = (name == "post_node").then(|| json!({"comment": "x"}));
                let error = self.fail(name, "nosuch", input.unwrap_or_default()).await;
                assert_eq!(
                    error.kind(),
                    ErrorKind::NotFound,
                    "v{} {name}: {error}",
                    self.api
                );
            }
        }
    }

    async fn a_refused_update_may_have_applied(&self) {
        let id = self.site.sh("sbatch --parsable --hold --wrap true");
        let update = json!({"comment": "stored", "constraints": "nosuch"});
        assert!(
            self.fail("post_job", &id, update.clone())
                .await
                .may_have_applied()
        );
        assert_eq!(self.site.sh(&format!("squeue -hj {id} -o %k")), "stored");
        assert!(
            !self
                .fail("post_job", "99999", update)
                .await
                .may_have_applied()
        );
    }

    async fn a_write_erases_and_crashes_nothing(&self) {
        if self.api < 39 {
            let job = json!({"argv": ["a", "b"], "environment": {"PATH": "/usr/bin"}});
            let error = self.fail(
                "post_job_submit",
                "",
                json!({"script": "#!/bin/sh\n", "job": job}),
            );
            assert_eq!(error.await.kind(), ErrorKind::Unsupported);
        }
        if self.api == 37 {
            let error = self.fail("delete_db_qos", "nosuch", Value::Null).await;
            return assert_eq!(error.kind(), ErrorKind::NotFound);
        }
        let cluster = &self.site.cluster;
        let mut science =
            json!({"cluster": cluster, "account": "science", "user": "", "shares_raw": 7});
        let show = "sacctmgr -nP show assoc account=science format=share,grptres";
        let before = self.site.sh(show);
        let error = self
            .fail(
                "post_db_associations",
                "",
                json!({"associations": [science]}),
            )
            .await;
        assert!(
            error.to_string().contains("erase `max.tres.total`"),
            "{error}"
        );
        science["qos"] = json!([""]);
        let error = self
            .fail(
                "post_db_associations",
                "",
                json!({"associations": [science]}),
            )
            .await;
        assert!(error.to_string().contains("crash"), "{error}");
        assert_eq!(self.site.sh(show), before);

        let key = if self.api < 39 { "QOS" } else { "qos" };
        let name = format!("flagged{}", self.api);
        self.site
            .sh(&format!("sacctmgr -i add qos {name} flags=DenyOnLimit"));
        let mut qos = json!({"name": name, "priority": 7});
        let error = self.fail("post_db_qos", "", json!({key: [qos]})).await;
        assert!(error.to_string().contains("erase `flags`"), "{error}");
        qos["flags"] = json!(["DENY_LIMIT"]);
        self.call("post_db_qos", "", json!({key: [qos]})).await;
        let show = format!("sacctmgr -nP show qos {name} format=priority,flags");
        assert_eq!(self.site.sh(&show), "7|DenyOnLimit");

        if self.api >= 39 {
            self.site
                .sh("sacctmgr -i add coordinator account=ops names=engineer || true");
            let accounts =
                json!({"accounts": [{"name": "ops", "description": "d", "organization": "o"}]});
            let error = self.fail("post_db_accounts", "", accounts).await;
            assert!(
                error.to_string().contains("erase `coordinators`"),
                "{error}"
            );
        }
    }

    async fn submits_and_cancels(&self) {
        let environment = match self.api {
            ..39 => json!({"PATH": "/usr/bin"}),
            39.. => json!(["PATH=/usr/bin"]),
        };
        let job = json!({"name": "typed", "hold": true, "time_limit": 7,
                         "current_working_directory": "/tmp", "environment": environment});
        let request = json!({"script": "#!/bin/sh\ntrue\n", "job": job});
        let id = self.call("post_job_submit", "", request).await["job_id"].to_string();
        let show = || self.site.show(&format!("job {id}")).remove(0);
        assert_eq!(
            (&show()["JobName"], &show()["TimeLimit"]),
            ("typed", "00:07:00")
        );

        if self.api >= 42 {
            let student = self.client.as_user("student");
            let denied = operations::call(&student, self.api, "delete_job", &id, Value::Null).await;
            assert_eq!(denied.unwrap_err().kind(), ErrorKind::Permission);
        }
        self.call("delete_job", &id, Value::Null).await;
        wait_until("the job is cancelled", async || {
            &show()["JobState"] == "CANCELLED"
        })
        .await;
    }

    async fn cancels_only_what_its_filter_names(&self) {
        let queue = || self.lines("squeue -ho %i");
        let before = queue();
        self.site
            .sh("sbatch --hold -J unwanted --wrap true; sbatch --hold -J unwanted --wrap true");
        assert_eq!(queue().len(), before.len() + 2);
        self.call("delete_jobs", "", json!({"job_name": "unwanted"}))
            .await;
        wait_until("only the two jobs are gone", async || queue() == before).await;
    }

    async fn writes_to_the_database(&self) {
        let name = format!("typed{}", self.api);
        let account = json!({"name": name, "description": "lasers", "organization": "optics"});
        self.call("post_db_accounts", "", json!({"accounts": [account]}))
            .await;
        let show = format!("sacctmgr -nP show account {name} format=description,organization");
        assert_eq!(self.site.sh(&show), "lasers|optics");

        self.site.sh(&format!("sacctmgr -i add account {name}"));
        let list = "sacctmgr -nP show assoc format=account,user,partition";
        let before = self.lines(list);
        self.site
            .sh(&format!("sacctmgr -i add user chemist account={name}"));
        assert_ne!(self.lines(list), before);
        self.call(
            "delete_db_association",
            "",
            self.association(&name, "chemist"),
        )
        .await;
        assert_eq!(self.lines(list), before, "v{}", self.api);

        self.call("delete_db_account", &name, Value::Null).await;
        assert_eq!(self.site.sh(&show), "");
    }

    fn association(&self, account: &str, user: &str) -> Value {
        match self.api {
            37 => json!({"account": account, "user": user}),
            _ => json!({"account": [account], "user": [user]}),
        }
    }

    async fn call(&self, name: &str, segment: &str, input: Value) -> Value {
        let reply = operations::call(&self.client, self.api, name, segment, input).await;
        reply.unwrap_or_else(|error| panic!("v{} {name}: {error}", self.api))
    }

    async fn fail(&self, name: &str, segment: &str, input: Value) -> slurmrest::Error {
        let reply = operations::call(&self.client, self.api, name, segment, input).await;
        reply.expect_err(&format!("v{} {name}", self.api))
    }

    fn lines(&self, command: &str) -> BTreeSet<String> {
        let lines: BTreeSet<_> = self.site.sh(command).lines().map(str::to_owned).collect();
        assert!(!lines.is_empty(), "{command} printed nothing");
        lines
    }
}

fn column(records: &Value, key: &str) -> BTreeSet<String> {
    let records = records.as_array().unwrap().iter();
    records
        .map(|record| record[key].as_str().unwrap().to_owned())
        .collect()
}
