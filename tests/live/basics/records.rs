//! The model against scontrol and sacctmgr, through every API version of each release.

use slurmrest::model::{Account, ApiVersion, AssociationFilter};
use slurmrest::{Client, ErrorKind};

use crate::common::compare::{ACCOUNTS, ASSOCIATIONS, CLUSTERS, PARTITIONS, QOS, USERS};
use crate::common::{Row, truth};
use crate::support::{Site, Suite, on_each_release, wait_until};

on_each_release!(
    the_default_site,
    a_site_with_every_limit_and_odd_names,
    a_site_that_hides_other_peoples_records,
    two_controllers_on_one_database,
    a_site_without_accounting,
    a_qos_that_preempts_a_deleted_one,
);

const LIMITS: &str = "priority,grpjobs,grpjobsaccrue,grpsubmitjobs,grptres,grptresmins,grptresrunmins,\
    grpwall,maxtres,maxtresmins,maxtrespernode,maxwall,minpriothreshold";
const ASSOCIATION: &str = "cluster,account,user,partition,parentname,share,qos,defaultqos,maxjobs,\
    maxjobsaccrue,maxsubmitjobs";
const QUALITY: &str = "name,id,description,flags,gracetime,preempt,preemptmode,preemptexempttime,\
    usagefactor,usagethreshold,limitfactor,maxjobspa,maxjobspu,maxjobsaccruepa,maxjobsaccruepu,\
    maxsubmitjobspa,maxsubmitjobspu,maxtrespa,maxtrespu,maxtresrunminspa,maxtresrunminspu,mintres";

async fn the_default_site(suite: Suite) {
    assert_every_version_agrees(&Site::start(suite), "student").await;
}

async fn a_site_with_every_limit_and_odd_names(suite: Suite) {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/basics/site");
    let site = Site::builder(suite).folder(folder).cluster("gamma").start();
    site.sh("timeout 120 bash -e /lab/site/later.sh");
    assert_every_version_agrees(&site, "no").await;

    site.restart_slurmrestd_with("");
    for &api in suite.apis() {
        let slurm = pinned(&site, "ann", api);
        let all = AssociationFilter::default;
        for (filter, condition) in [
            (all().user("no"), "cluster=gamma user=no"),
            (all().user("ANN"), "cluster=gamma user=ann"),
            (all().account("007"), "cluster=gamma account=007"),
            (all().cluster("beta"), "cluster=beta"),
            (all().all_clusters().user("ann"), "user=ann"),
        ] {
            let found = slurm.associations_matching(filter).await.unwrap();
            assert_none(&ASSOCIATIONS.differences(api, &found, &associations(&site, condition)));
        }
        for name in ["gone", "an", "ann,bob", "o'neil é"] {
            assert_eq!(
                slurm.associations_matching(all().user(name)).await.unwrap(),
                []
            );
        }
        let error = slurm
            .associations_matching(all().cluster("delta"))
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
}

async fn a_site_that_hides_other_peoples_records(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "PrivateData=accounts,jobs,usage,users")
        .append("slurmdbd.conf", "PrivateData=accounts,jobs,usage,users")
        .append("accounts.sh", "s add cluster beta")
        .start();
    registration(&site).await;
    for &api in suite.apis() {
        for user in ["student", "physicist"] {
            assert_none(&differences(&site, &pinned(&site, user, api), api).await);
        }
    }
}

async fn two_controllers_on_one_database(suite: Suite) {
    let alpha = Site::start(suite);
    let accounts = "sacctmgr -i add account visitors Cluster=$CLUSTER
        sacctmgr -i add user chemist Account=visitors Cluster=$CLUSTER";
    let beta = Site::builder(suite)
        .cluster("beta")
        .sharing_database_with(&alpha);
    let beta = beta.replace("accounts.sh", accounts).start();
    registration(&alpha).await;
    registration(&beta).await;

    for (site, default_account) in [(&alpha, "chemistry"), (&beta, "visitors")] {
        let mut slurm = site.client("chemist").await;
        if suite == Suite::Bookworm {
            let error = slurm.associations().await.unwrap_err();
            assert!(error.to_string().contains("SLURM_CLUSTER"), "{error}");
            slurm = site
                .client_builder("chemist")
                .cluster(&site.cluster)
                .build()
                .unwrap();
        }
        let expected = associations(site, &format!("cluster={}", site.cluster));
        let newest = *suite.apis().last().unwrap();
        assert_none(&ASSOCIATIONS.differences(
            newest,
            &slurm.associations().await.unwrap(),
            &expected,
        ));
        let users = slurm.users().await.unwrap();
        let chemist = users.iter().find(|user| user.name == "chemist").unwrap();
        assert_eq!(chemist.default_account.as_deref(), Some(default_account));
    }
}

async fn a_site_without_accounting(suite: Suite) {
    let site = Site::builder(suite).without_accounting().start();
    let slurm = site.client("guest").await;
    let newest = *suite.apis().last().unwrap();
    let partitions = slurm.partitions().await.unwrap();
    assert_none(&PARTITIONS.differences(newest, &partitions, &site.show("partition")));
    assert_eq!(
        slurm.associations().await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(
        site.slurmrest("guest")
            .arg("info")
            .output()
            .unwrap()
            .status
            .code(),
        Some(0)
    );
    assert_eq!(slurm.info().await.unwrap().slurmdb, None);
}

async fn a_qos_that_preempts_a_deleted_one(suite: Suite) {
    let site = Site::start(suite);
    site.sh("sacctmgr -i add qos brief
        sacctmgr -i add qos burst Preempt=brief,long MaxWall=402 Priority=403
        sacctmgr -i add qos later
        sacctmgr -i delete qos brief");
    let shown = || site.table("sacctmgr -P show qos format=name,preempt,maxwall,priority");
    for &api in suite.apis() {
        let listed = pinned(&site, "chemist", api).qos().await;
        if suite.release() < "25.05".parse().unwrap() {
            assert!(listed.unwrap_err().to_string().contains("modify qos burst"));
        } else {
            assert_none(&QOS.differences(api, &listed.unwrap(), &shown()));
        }
    }

    site.sh("sacctmgr -i modify qos burst set Preempt=debug");
    for &api in suite.apis() {
        let all = pinned(&site, "chemist", api).qos().await.unwrap();
        assert_none(&QOS.differences(api, &all, &shown()));
    }
}

/// Serves each version alone, and from v0.0.40 also with the parser's `+complex` flag.
async fn assert_every_version_agrees(site: &Site, user: &str) {
    registration(site).await;
    let mut found = Vec::new();
    for &api in site.suite.apis() {
        site.serve_only(api);
        found.extend(differences(site, &site.client(user).await, api).await);
        if api >= 40 {
            site.restart_slurmrestd_with(&format!("-d v0.0.{api}+complex"));
            let complex = differences(site, &site.client(user).await, api).await;
            found.extend(
                complex
                    .iter()
                    .map(|difference| format!("+complex {difference}")),
            );
        }
    }
    assert_none(&found);
}

/// Compares what a client gets with what the commands show to the same user.
async fn differences(site: &Site, slurm: &Client, api: u8) -> Vec<String> {
    let user = slurm.user_name().await.unwrap();
    let run = |command: &str| site.sh_as(&user, command);
    let show = |what: &str| truth::table(&run(&format!("sacctmgr -P show {what}")), '|');
    let partitions = truth::key_values(&run("scontrol --all --oneliner show partition"));
    let cluster = &site.cluster;
    let own = show(&format!(
        "association cluster={cluster} format={ASSOCIATION},{LIMITS}"
    ));
    assert!(!partitions.is_empty() && !own.is_empty());
    // v0.0.37 lists deleted QOS, with nothing to tell them by.
    let deleted = if api == 37 { "withdeleted" } else { "" };
    let qos = show(&format!("qos {deleted} format={QUALITY},{LIMITS}"));
    let users = show("user withcoord format=user,defaultaccount,adminlevel,coordinators");
    let clusters = show("cluster format=cluster,controlhost,controlport,clusternodes,tres");
    [
        PARTITIONS.differences(api, &slurm.partitions().await.unwrap(), &partitions),
        ASSOCIATIONS.differences(api, &slurm.associations().await.unwrap(), &own),
        QOS.differences(api, &slurm.qos().await.unwrap(), &qos),
        USERS.differences(api, &slurm.users().await.unwrap(), &users),
        account_differences(site, slurm, api).await,
        CLUSTERS.differences(api, &slurm.clusters().await.unwrap(), &clusters),
    ]
    .concat()
}

/// Waits until the controller has told the database of its nodes.
async fn registration(site: &Site) {
    let command = format!(
        "sacctmgr -nP show cluster {} format=clusternodes",
        site.cluster
    );
    wait_until("the controller registers", async || {
        !site.sh(&command).is_empty()
    })
    .await;
}

async fn account_differences(site: &Site, slurm: &Client, api: u8) -> Vec<String> {
    let command =
        "sacctmgr -P show account withcoord format=account,description,organization,coordinators";
    let shown = site.try_sh_as(&slurm.user_name().await.unwrap(), command);
    let accounts = slurm.accounts().await;
    if shown.stderr.contains("permission denied") {
        assert_eq!(
            accounts.unwrap_err().kind(),
            ErrorKind::Permission,
            "v0.0.{api}"
        );
        return Vec::new();
    }
    // sacctmgr shows only the names of the coordinators.
    let row = |account: Account| {
        let mut row = serde_json::to_value(&account).unwrap();
        row["coordinators"] = account
            .coordinators
            .into_iter()
            .map(|coordinator| coordinator.user)
            .collect();
        row
    };
    let rows: Vec<_> = accounts.unwrap().into_iter().map(row).collect();
    ACCOUNTS.differences(api, &rows, &truth::table(&shown.success(), '|'))
}

fn associations(site: &Site, condition: &str) -> Vec<Row> {
    site.table(&format!(
        "sacctmgr -P show association where {condition} format={ASSOCIATION},{LIMITS}"
    ))
}

fn pinned(site: &Site, user: &str, api: u8) -> Client {
    let version: ApiVersion = api.to_string().parse().unwrap();
    site.client_builder(user)
        .api_version(version)
        .build()
        .unwrap()
}

#[track_caller]
fn assert_none(differences: &[String]) {
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
