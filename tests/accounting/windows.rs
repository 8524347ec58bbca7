//! Each record comes exactly once, however a period is cut up.

use futures_util::{StreamExt, TryStreamExt};
use slurmrest::ErrorKind;
use slurmrest::accounting::History;

use crate::database::{Database, Run, first_seconds};

const DAY: i64 = 86_400;

fn run(id: u32, from: i64, end: Option<i64>) -> Run {
    Run {
        id,
        name: "job",
        submit: from,
        eligible: from,
        end,
    }
}

async fn sorted_ids(history: History) -> Vec<u32> {
    let mut ids: Vec<_> = history
        .map_ok(|record| record.raw_id)
        .try_collect()
        .await
        .unwrap();
    ids.sort_unstable();
    ids
}

/// Many start or end within a second of a quarter of an hour, where windows meet.
fn scattered(count: u32, seed: u64) -> Vec<Run> {
    let mut random = fastrand::Rng::with_seed(seed);
    let scatter = |id| {
        let from = random.i64(1..900) * 900 + random.i64(-1..=1);
        let length = random.choice([0, 0, 1, 900, 3_600, DAY]).unwrap();
        run(id, from, (id % 100 != 0).then_some(from + length))
    };
    (1..=count).map(scatter).collect()
}

#[tokio::test]
async fn a_long_period_gives_each_record_once_even_if_windows_are_refused() {
    for (seed, most) in [(1, None), (2, Some(200)), (3, Some(60))] {
        let database = Database::start(scattered(600, seed)).await;
        database.table.lock().unwrap().most = most;
        let history = database.client().await.history(first_seconds(10 * DAY));
        assert!(sorted_ids(history).await.into_iter().eq(1..=600), "{seed}");
    }
}

#[tokio::test]
async fn an_oversized_reply_is_asked_for_again_in_parts() {
    let database = Database::start(scattered(600, 4)).await;
    let builder = database.replay.client_builder().max_reply_size(20_000);
    let slurm = builder.api_version("42".parse().unwrap()).build().unwrap();
    let ids = sorted_ids(slurm.history(first_seconds(10 * DAY))).await;
    assert!(ids.into_iter().eq(1..=600));
}

#[tokio::test]
async fn jobs_that_change_meanwhile_are_neither_lost_nor_repeated() {
    let waiting = (1..=3).map(|id| run(id, 10, None));
    let database = Database::start(waiting.collect()).await;
    let mut history = database.client().await.history(first_seconds(DAY));
    assert_eq!(history.by_ref().take(3).count().await, 3);

    let mut held = run(2, 10, None);
    held.eligible = DAY - 10;
    database.table.lock().unwrap().runs = vec![
        run(1, 10, Some(DAY / 2)),
        held,
        // A requeue, and a task that split off its array with the array's old times.
        run(3, 10, Some(5_000)),
        run(3, 5_000, None),
        run(4, 10, None),
    ];
    assert_eq!(sorted_ids(history).await, [3, 4]);
}

#[tokio::test]
async fn a_second_that_holds_too_much_is_an_error_and_the_last_item() {
    let database = Database::start((1..=3).map(|id| run(id, 500, Some(500))).collect()).await;
    database.table.lock().unwrap().most = Some(2);
    let history = database.client().await.history(first_seconds(DAY));
    let items: Vec<_> = history.collect().await;
    assert!(matches!(&items[..], [Err(error)] if error.slurm_number() == Some(7006)));
    assert!(database.replay.requests().await.len() < 30);
}

#[tokio::test]
async fn a_backward_period_is_refused() {
    let database = Database::start(Vec::new()).await;
    let mut history = database.client().await.history(first_seconds(-1));
    let error = history.try_next().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn long_pending_jobs_come_as_often_in_300_days_as_in_3() {
    for days in [3, 300] {
        let pending = (1..=50).map(|id| run(id, -DAY, None));
        let short = (1..=10).map(|n| {
            let start = i64::from(n) * days * DAY / 11;
            run(50 + n, start, Some(start + 60))
        });
        let database = Database::start(pending.chain(short).collect()).await;
        let history = database.client().await.history(first_seconds(days * DAY));
        assert!(sorted_ids(history).await.into_iter().eq(1..=60));

        // A search for the states of ended jobs is the only kind that leaves them out.
        let mut searches = database.replay.requests().await;
        searches.retain(|search| search.contains("/jobs?") && !search.contains("state=COMPLETED"));
        assert_eq!(searches.len(), 2, "{days} days");
    }
}
