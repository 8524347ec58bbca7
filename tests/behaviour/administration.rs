//! What operators do to nodes and reservations.

use slurmrest::{
    Client,
    ErrorKind::{self, AlreadyExists, InvalidInput, NotFound, Permission, Rejected, Unsupported},
    model::{
        Hostlist, Node, NodeSettings, Outcomes, ReservationFlag, ReservationSettings, TimeSpan,
        Timestamp,
    },
};

use super::{FAR_FUTURE, Stage, assert_kind, assert_refused, client, confirm, is_before, sleeper};

pub async fn a_node_is_taken_out_and_brought_back(site: &impl Stage) {
    let root = client(site, "root").await;
    let drained = root.drain_nodes(&hosts("nosuch,gpu02"), "007").await;
    if is_before(&root, "23.02").await {
        return assert_kind(drained, Unsupported);
    }
    assert_outcomes(drained.unwrap(), "gpu02", ("nosuch", NotFound));
    let shown = |node| format!("sinfo -hn {node} -p gpu -o '%T %E' | tr -d '*'");
    confirm(site, &shown("gpu02"), "drained 007");
    let out = node(&root, "gpu02").await;
    assert!(out.is_drained() && !out.is_usable());
    assert_eq!(
        (out.reason.as_deref(), out.reason_user.as_deref()),
        (Some("007"), Some("root"))
    );
    assert_eq!((out.gpus, out.allocated_gpus), (4, 0));

    let user = client(site, "chemist").await;
    assert_kind(user.resume_nodes(&hosts("gpu02")).await, Permission);
    let down = root.set_nodes_down(&hosts("head"), "on fire").await;
    assert_eq!(down.unwrap().succeeded, ["head"]);
    confirm(site, &shown("head"), "down on fire");
    let resumed = root.resume_nodes(&hosts("head")).await;
    assert_eq!(resumed.unwrap().succeeded, ["head"]);
    confirm(site, "sinfo -hn head -p open -o '%T %E'", "idle none");
    let partly = root.resume_nodes(&hosts("head,gpu02")).await;
    assert_outcomes(partly.unwrap(), "gpu02", ("head", Rejected));
    assert_eq!(node(&root, "gpu02").await.reason, None);
    let again = root.resume_nodes(&hosts("head")).await.unwrap();
    assert_kind(again.into_result(), Rejected);

    let drained = root.drain_nodes(&hosts("gpu01"), "fan").await;
    assert_eq!(drained.unwrap().succeeded, ["gpu01"]);
    assert!(node(&root, "gpu01").await.is_drained());
    let undrained = root.undrain_nodes(&hosts("gpu01")).await;
    assert_eq!(undrained.unwrap().succeeded, ["gpu01"]);
    assert!(!node(&root, "gpu01").await.is_drained());
    confirm(site, "scontrol show node gpu01 | grep -c DRAIN", "0");

    let settings = NodeSettings::default().comment("slow fan").weight(9);
    let settings = settings.features(["x"]).active_features(["x"]);
    let changed = root.change_nodes(&hosts("cn[001-002]"), &settings).await;
    assert_eq!(changed.unwrap().succeeded, ["cn001", "cn002"]);
    let shown = "sinfo -hn cn002 -p batch -O Weight:2,Features:2,Comment:8 | xargs";
    confirm(site, shown, "9 x slow fan");
    assert_eq!(node(&root, "cn002").await.weight, 9);
}

pub async fn a_reservation_is_made_changed_and_removed(site: &impl Stage) {
    let root = client(site, "root").await;
    let start = Timestamp::from_unix(FAR_FUTURE).unwrap();
    let new = ReservationSettings::default;
    let course = new().start_time(start).duration(TimeSpan::from_mins(60));
    let course = course.nodes(hosts("head")).accounts(["teaching"]);
    let created = root.create_reservation("course", &course).await;
    if is_before(&root, "25.05").await {
        assert_kind(created, Unsupported);
        assert_kind(
            root.change_reservation("course", &course).await,
            Unsupported,
        );
        return assert_kind(root.remove_reservation("course").await, Unsupported);
    }
    created.unwrap();
    assert_wrong_writes_are_refused(site, &root, &course).await;

    let longer = new()
        .duration(TimeSpan::from_mins(90))
        .flag(ReservationFlag::Flex);
    root.change_reservation("course", &longer).await.unwrap();
    let find = async || {
        root.reservations()
            .await
            .unwrap()
            .into_iter()
            .find(|reservation| reservation.name == "course")
    };
    let mut found = find().await.unwrap();
    found.flags.sort();
    assert_eq!(
        (found.start_time, found.end_time.since(start).as_mins()),
        (start, 90)
    );
    assert_eq!(
        (found.nodes.as_deref(), &*found.accounts[0]),
        (Some("head"), "teaching")
    );
    assert_eq!(
        found.flags,
        [ReservationFlag::SpecificNodes, ReservationFlag::Flex]
    );

    let student = client(site, "student").await;
    let job = student
        .submit(sleeper().option("reservation", "course"))
        .await
        .unwrap();
    assert_refused(root.remove_reservation("course").await, Rejected, 2055);
    student.cancel(job).await.unwrap();
    root.remove_reservation("course").await.unwrap();
    assert_eq!(find().await, None);
}

async fn assert_wrong_writes_are_refused(
    site: &impl Stage,
    root: &Client,
    course: &ReservationSettings,
) {
    assert_refused(
        root.create_reservation("other", course).await,
        Rejected,
        2058,
    );
    assert_kind(
        root.create_reservation("Course", course).await,
        AlreadyExists,
    );
    assert_kind(root.change_reservation("nosuch", course).await, NotFound);
    assert_kind(root.remove_reservation("nosuch").await, NotFound);

    // With this flag, each has only the one fault.
    let other = || course.clone().flag(ReservationFlag::Overlap);
    for (settings, kind) in [
        (other().nodes(hosts("nosuch")), Rejected),
        (other().flag("NOSUCH".into()), InvalidInput),
    ] {
        assert_kind(root.create_reservation("other", &settings).await, kind);
    }
    confirm(site, "scontrol -o show reservation | wc -l", "1");

    let user = client(site, "chemist").await;
    assert_kind(user.create_reservation("other", &other()).await, Permission);
    assert_kind(user.change_reservation("course", course).await, Permission);
    assert_kind(user.remove_reservation("course").await, Permission);
}

fn hosts(list: &str) -> Hostlist {
    list.parse().unwrap()
}

async fn node(slurm: &Client, name: &str) -> Node {
    let nodes = slurm.nodes().await.unwrap();
    nodes.into_iter().find(|node| node.name == name).unwrap()
}

#[track_caller]
fn assert_outcomes(outcomes: Outcomes<String>, succeeded: &str, failed: (&str, ErrorKind)) {
    assert_eq!(outcomes.succeeded, [succeeded]);
    let kinds = (outcomes.failed.iter()).map(|(node, error)| (node.as_str(), error.kind()));
    assert_eq!(Vec::from_iter(kinds), [failed]);
}
