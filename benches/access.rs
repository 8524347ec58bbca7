//! One user's answer from a snapshot of 100,000 associations and 100 partitions.

use std::hint::black_box;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use slurmrest::{
    access::{Combination, Snapshot, SnapshotBuilder},
    model::{Association, Limit, Partition, PartitionState, Qos, Release, TimeSpan},
};

const ACCOUNTS: usize = 4_000;
const USERS: usize = 32_000;
const ACCOUNTS_OF_A_USER: usize = 3;
const PARTITIONS: usize = 100;
const QOS: usize = 20;
const QOS_OF_A_USER: usize = 4;

criterion_group!(benches, access);
criterion_main!(benches);

fn access(criterion: &mut Criterion) {
    let builder = site();
    let snapshot = builder.clone().build();
    let names: Vec<_> = (0..USERS).step_by(7).map(|n| format!("user{n}")).collect();
    let options = |name: &String| snapshot.user(name).options().len();
    let mean = names.iter().map(options).sum::<usize>() / names.len();
    println!("A user has {mean} options on average.");

    let mut names = names.iter().cycle();
    let mut user = || snapshot.user(names.next().unwrap()).with_groups(["group0"]);
    let mut group = criterion.benchmark_group("access");
    group.bench_function("options", |b| b.iter(|| black_box(user().options()).len()));
    group.bench_function("queues", |b| b.iter(|| black_box(user().queues()).len()));
    group.bench_function("check", |b| {
        b.iter(|| {
            user()
                .check(Combination::default().partition("partition99"))
                .verdict
        });
    });
    group.sample_size(10).bench_function("index", |b| {
        b.iter_batched(
            || builder.clone(),
            SnapshotBuilder::build,
            BatchSize::PerIteration,
        );
    });
}

fn site() -> SnapshotBuilder {
    let accounts = (0..ACCOUNTS).map(|n| association(n, None));
    let users = (0..USERS).flat_map(|user| {
        let row = move |nth| {
            let mut row = association((user * 13 + nth * 1_001) % ACCOUNTS, Some(user));
            row.is_default = nth == 0;
            row
        };
        (0..ACCOUNTS_OF_A_USER).map(row)
    });
    Snapshot::builder(Release::new(26, 5))
        .partitions((0..PARTITIONS).map(partition).collect())
        .accounting(accounts.chain(users).collect(), (0..QOS).map(qos).collect())
}

/// The accounts form a tree in which each has eight children.
fn association(account: usize, user: Option<usize>) -> Association {
    let mut row = Association::default();
    row.account = account_name(account);
    row.user = user.map(|n| format!("user{n}"));
    row.qos = (0..QOS_OF_A_USER).map(|n| qos_name(account + n)).collect();
    row.default_qos = row.qos.first().cloned();
    row.limits.max_jobs = Limit::At(100);
    if user.is_none() {
        row.parent = account.checked_sub(1).map(|n| account_name(n / 8));
        row.limits.grp_tres.insert("cpu", 10_000);
    }
    row
}

/// Half are open to all; the others have one kind of list each.
fn partition(n: usize) -> Partition {
    let mut partition = Partition::default();
    partition.name = format!("partition{n}");
    partition.state = Some(PartitionState::Up);
    partition.flags = Some(Vec::new());
    partition.total_nodes = 100;
    partition.max_time = Limit::At(TimeSpan::from_mins(2_880));
    partition.qos = n.is_multiple_of(3).then(|| qos_name(n));
    let accounts = || (0..50).map(|nth| account_name(1 + n + nth * 17)).collect();
    match n % 10 {
        0 | 1 => partition.allow_accounts = accounts(),
        2 => partition.deny_accounts = accounts(),
        3 => partition.allow_qos = (n..n + 10).map(qos_name).collect(),
        4 => partition.allow_groups = vec![format!("group{}", n % 3)],
        _ => {}
    }
    partition
}

fn qos(n: usize) -> Qos {
    let mut qos = Qos::default();
    qos.name = qos_name(n);
    qos.limits.max_wall = Limit::At(TimeSpan::from_mins(600));
    qos.limits.max_tres_per_user.insert("cpu", 512);
    qos
}

fn account_name(n: usize) -> String {
    match n {
        0 => "root".to_owned(),
        _ => format!("account{n}"),
    }
}

fn qos_name(n: usize) -> String {
    format!("qos{}", n % QOS)
}
