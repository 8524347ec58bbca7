//! How long a test waits for its mock.

use criterion::{Criterion, criterion_group, criterion_main};
use slurmrest::mock::Site;
use tokio::runtime::Runtime;

fn start(criterion: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    let sample = async || Site::sample().start("26.05").await.unwrap();
    criterion.bench_function("start the sample site", |bencher| {
        bencher.iter(|| runtime.block_on(sample()));
    });
    criterion.bench_function("start it, connect and list partitions", |bencher| {
        bencher.iter(|| {
            runtime.block_on(async {
                let mock = sample().await;
                let slurm = mock.client("physicist").await.unwrap();
                slurm.partitions().await.unwrap()
            })
        });
    });
}

criterion_group! {
    name = benches;
    // Each start leaves a port in TIME_WAIT, so there must not be tens of thousands.
    config = Criterion::default()
        .warm_up_time(std::time::Duration::from_millis(200))
        .measurement_time(std::time::Duration::from_secs(2))
        .sample_size(20);
    targets = start
}
criterion_main!(benches);
