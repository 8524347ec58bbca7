//! Changing the accounting database, and what follows from it.

use serde_json::json;
use slurmrest::{
    ErrorKind,
    model::{
        ApiVersion, AssociationFilter, AssociationKey, AssociationSettings, Limit, TimeSpan,
        TresChange,
    },
    provision::Declaration,
};

use super::{Stage, assert_default_qos, assert_kind, client, eventually, send, sleeper, version};

pub async fn a_balance_has_its_limit(site: &impl Stage) {
    let root = client(site, "root").await;
    let filter = || AssociationFilter::default().user("chemist");
    if let Err(error) = root.shares().await {
        assert_eq!(
            root.balances(filter()).await.unwrap_err().kind(),
            error.kind()
        );
        return assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    let limit = TresChange::default().set("cpu", 9_000_000);
    let settings = AssociationSettings::default().grp_tres_mins(limit);
    for account in ["science", "ops"] {
        let key = AssociationKey::account(account);
        root.change_association(&key, &settings).await.unwrap();
    }
    let has_rows = async || {
        root.balances(filter())
            .await
            .ok()
            .filter(|balances| !balances.rows.is_empty())
    };
    let balances = eventually(site, has_rows).await;
    let rows = balances.rows.iter();
    let rows = rows.map(|row| {
        (
            &*row.account,
            row.user.clone(),
            &*row.resource,
            row.limit_minutes,
        )
    });
    assert_eq!(Vec::from_iter(rows), [("science", None, "cpu", 9_000_000)]);
}

pub async fn a_declaration_converges(site: &impl Stage) {
    let (root, guest) = (client(site, "root").await, client(site, "guest").await);
    let declare = async |yaml: &str| {
        let declaration: Declaration = yaml.parse().unwrap();
        let plan = root.plan(&declaration).await?;
        assert!(!plan.is_empty());
        root.apply(&plan, |_| {}).await.into_result()?;
        assert!(root.plan(&declaration).await?.is_empty());
        slurmrest::Result::<()>::Ok(())
    };
    assert_eq!(
        guest.submit(sleeper()).await.unwrap_err().slurm_number(),
        Some(2045)
    );
    let added = declare(
        "qos: [{name: burst, priority: 10, max_tres: cpu=8, flags: [DenyOnLimit]}]\n\
         accounts: [{name: optics, parent: physics, fairshare: 10}]\n\
         users: [{name: guest, account: optics, qos: [burst], grp_tres: cpu=20}]",
    );
    let version = version(site).await;
    if let Err(error) = added.await {
        assert_eq!(
            (version, error.kind()),
            (ApiVersion::V37, ErrorKind::Unsupported)
        );
        return;
    }
    let id = eventually(site, async || guest.submit(sleeper().hold()).await.ok()).await;
    assert_default_qos(&guest, id, "burst").await;
    let too_big = guest.submit(sleeper().cpus_per_task(9)).await;
    assert_eq!(too_big.unwrap_err().slurm_number(), Some(2050));

    let changed = declare(
        "qos: [{name: burst, priority: 11}]\nusers: [{name: guest, account: optics, max_jobs: 1}]",
    );
    assert_eq!(changed.await.is_ok(), version >= ApiVersion::V40);
    let filter = AssociationFilter::default().user("guest");
    let row = root.associations_matching(filter).await.unwrap().remove(0);
    assert_eq!(row.limits.grp_tres.cpus(), Some(20));
    assert_eq!(
        row.limits.max_wall,
        Limit::At(TimeSpan::from_mins(7 * 1440))
    );
    let qos = root.qos().await.unwrap();
    assert_eq!(
        qos.iter()
            .find(|qos| qos.name == "burst")
            .unwrap()
            .flags
            .len(),
        1
    );
}

pub async fn a_naive_change_erases_limits(site: &impl Stage) {
    // Before this version, the first of these requests can crash slurmrestd.
    if version(site).await < ApiVersion::V40 {
        return;
    }
    let root = client(site, "root").await;
    let row = json!({"cluster": "alpha", "account": "science", "user": "", "shares_raw": 7});
    let account = json!({"name": "physics", "description": "d", "organization": "o"});
    for (route, body) in [
        ("associations", json!({"associations": [row]})),
        (
            "qos",
            json!({"qos": [{"name": "long", "description": "d"}]}),
        ),
        ("accounts", json!({"accounts": [account]})),
    ] {
        let request = format!("POST slurmdb/{route}");
        assert_ne!(
            send(site, "student", &request, Some(body.clone()))
                .await
                .status,
            200
        );
        assert_eq!(send(site, "root", &request, Some(body)).await.status, 200);
    }
    let filter = AssociationFilter::default().account("science");
    let science = root.associations_matching(filter).await.unwrap().remove(0);
    assert_eq!(
        (
            science.fairshare.to_string(),
            science.limits.grp_tres.cpus()
        ),
        ("7".into(), None)
    );
    let long = root
        .qos()
        .await
        .unwrap()
        .into_iter()
        .find(|qos| qos.name == "long")
        .unwrap();
    assert_eq!(
        (long.flags.len(), long.limits.max_tres.cpus()),
        (0, Some(128))
    );
    let physics = root
        .accounts()
        .await
        .unwrap()
        .into_iter()
        .find(|account| account.name == "physics");
    assert_eq!(physics.unwrap().coordinators, []);
}
