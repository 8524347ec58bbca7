//! A small question gets the answer that the whole listing gives, without asking for that listing.

use futures_util::TryStreamExt;
use slurmrest::{
    ErrorKind,
    mock::{Server, Site},
    model::{AssociationFilter, HistoryFilter, Timestamp},
};

use crate::support::{run, slurmrest};

const RELEASES: [&str; 4] = ["22.05", "23.11", "24.11", "26.05"];

async fn start(release: &str) -> Server {
    let past = "JobState=COMPLETED RunTime=1:00:00 EndTime=now-1-00:00:00";
    let site = Site::new("alpha")
        .nodes("n[1-2]", "CPUs=8")
        .partition("batch", "Nodes=n[1-2] Default=YES")
        .account("science", "GrpJobs=9 Coordinators=ada")
        .account("physics", "Parent=science")
        .account("astro", "Parent=physics")
        .account("arts", "GrpTRESMins=cpu=1000")
        .user("ada", "Account=astro,science")
        .user("bo", "Account=physics")
        .user("cy", "Account=arts")
        .job("ada", past)
        .job("ada", &format!("Account=science WCKey=grant {past}"))
        .job("bo", past)
        .job("cy", past);
    site.start(release).await.unwrap()
}

/// Whether a request since the last call was for every association, account or share.
fn listed_everything(mock: &Server) -> bool {
    let requests = mock.requests();
    mock.clear_requests();
    requests.iter().any(|request| {
        let is_narrowed = (request.query.iter())
            .any(|(key, _)| ["account", "user", "id"].contains(&key.as_str()));
        let listings = ["/associations", "/accounts", "/shares"];
        !is_narrowed && listings.iter().any(|route| request.path.ends_with(route))
    })
}

#[tokio::test]
async fn a_subtree_is_its_part_of_the_tree() {
    for release in RELEASES {
        let mock = start(release).await;
        let slurm = mock.client("root").await.unwrap();
        let whole = slurm.account_tree().await.unwrap();
        assert!(listed_everything(&mock));
        let all = AssociationFilter::default;
        for (filter, expected) in [
            (
                all().account("PHYSICS"),
                "root science physics physics/bo astro astro/ada",
            ),
            (
                all().user("ada"),
                "root science science/ada physics astro astro/ada",
            ),
            (
                all().user("ada").account("physics"),
                "root science physics astro astro/ada",
            ),
            (all().user("cy").account("root"), "root arts arts/cy"),
        ] {
            let mut part = whole.clone();
            part.retain(|row| {
                let names = [
                    Some(&*row.association.account),
                    row.association.user.as_deref(),
                ];
                let label = Vec::from_iter(names.into_iter().flatten()).join("/");
                expected.split(' ').any(|wanted| wanted == label)
            });
            let found = slurm.account_subtree(filter).await.unwrap();
            assert_eq!(found, part, "{release}: {expected}");
            let is_whole = listed_everything(&mock);
            assert_eq!(is_whole, release == "22.05", "{release}: {expected}");
        }
        let unknown = slurm.account_subtree(all().account("nosuch")).await;
        assert_eq!(unknown.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[tokio::test]
async fn narrowed_usage_is_its_part_of_all_usage() {
    let period = Timestamp::parse_past("now-3days").unwrap()..Timestamp::now();
    for release in RELEASES {
        let mock = start(release).await;
        let slurm = mock.client("root").await.unwrap();
        for counts_jobs in [false, true] {
            let usage = || match slurm.usage(period.clone()) {
                request if counts_jobs => request.counting_jobs(),
                request => request,
            };
            let whole = usage().await.unwrap();
            mock.clear_requests();
            let (user, account) = (whole.clone().of_user("ada"), whole.of_account("physics"));
            assert_eq!((user.rows.len(), account.rows.len()), (2, 4), "{release}");
            assert_eq!(usage().user("ada").await.unwrap(), user, "{release}");
            assert_eq!(
                usage().account("physics").await.unwrap(),
                account,
                "{release}"
            );
            let both = usage().account("physics").user("ada").await.unwrap();
            assert_eq!(both, account.of_user("ada"), "{release}");
            assert_eq!(listed_everything(&mock), release == "22.05", "{release}");
        }
    }
}

#[tokio::test]
async fn shares_are_read_only_where_an_allocation_applies() {
    let mock = start("26.05").await;
    let slurm = mock.client("root").await.unwrap();
    let all = AssociationFilter::default;
    for (filter, count) in [
        (all().user("ada"), 0),
        (all().account("astro"), 0),
        (all().user("cy"), 1),
        (all(), 1),
    ] {
        assert_eq!(slurm.balances(filter).await.unwrap().rows.len(), count);
        assert_eq!(listed_everything(&mock), count > 0);
    }
}

#[tokio::test]
async fn a_users_last_days_take_one_search() {
    let mock = start("26.05").await;
    let slurm = mock.client("ada").await.unwrap();
    let since = Timestamp::parse_past("now-2days").unwrap();
    let history = slurm.history(HistoryFilter::default().user("ada").since(since));
    assert_eq!(history.try_collect::<Vec<_>>().await.unwrap().len(), 2);
    let requests = mock.requests();
    let searches = requests.iter().filter(|sent| sent.path.ends_with("/jobs"));
    assert_eq!(searches.count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn history_shows_the_columns_that_are_asked_for() {
    let mock = start("26.05").await;
    let printed = run(slurmrest()
        .env("SLURMRESTD_URL", mock.url())
        .env("SLURM_JWT", mock.lasting_token("ada"))
        .args("history --me -S now-2days -o id,Account,wckey".split(' ')));
    let words = printed.success();
    let words = Vec::from_iter(words.split_whitespace()).join(" ");
    assert_eq!(words, "ID ACCOUNT WCKEY 1 astro - 2 science grant");
}
