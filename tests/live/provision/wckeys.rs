//! Wckeys beside another cluster's, and as the controller applies them.

use slurmrest::ErrorKind;

use super::{converge, on_recent_releases, sacctmgr};
use crate::support::{Site, Suite};

on_recent_releases!(wckeys_reach_the_controller_and_no_other_cluster);

async fn wckeys_reach_the_controller_and_no_other_cluster(suite: Suite) {
    let site = Site::builder(suite)
        .append("slurm.conf", "TrackWCKey=yes")
        .append("slurmdbd.conf", "TrackWCKey=yes")
        .start();
    sacctmgr(
        &site,
        "s add cluster beta; s add account ops Cluster=beta
         s add user chemist Cluster=beta Account=ops WCKey=there,both DefaultWCKey=there",
    );
    let on_beta = || {
        site.sh(
            "mariadb -NB slurm_acct_db -e 'select wckey_name, is_def from beta_wckey_table \
                 where not deleted order by wckey_name' | xargs",
        )
    };
    let slurm = site.client("root").await;
    for (user, keys, default) in [
        ("chemist", "wckeys: [both, here]", "both"),
        ("physicist", "wckeys: [first]", "first"),
        ("physicist", "default_wckey: second", "second"),
        ("physicist", "default_wckey: first", "first"),
    ] {
        converge(&slurm, &format!("users: [{{name: {user}, {keys}}}]")).await;
        let script = "squeue -ho %w -j $(sbatch --parsable --hold -D /tmp --wrap true)";
        // A star marks a default. 26.05 adds two after a return to an old one, as with sacctmgr.
        assert_eq!(site.sh_as(user, script).trim_start_matches('*'), default);
    }
    sacctmgr(
        &site,
        "s modify user chemist where Cluster=alpha set DefaultWCKey=here",
    );
    for keys in [
        "default_wckey: both",
        "wckeys: [{name: both, state: absent}]",
    ] {
        let declaration = format!("users: [{{name: chemist, {keys}}}]")
            .parse()
            .unwrap();
        let error = slurm.plan(&declaration).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.to_string().contains("cluster"), "{error}");
    }
    // The controller has added `*first` and `*second`, which are not the user's to declare.
    let export = slurm.export().await.unwrap().to_string();
    assert!(export.contains("wckeys: [first, second]"), "{export}");
    assert_eq!(on_beta(), "both 0 there 1");
}
