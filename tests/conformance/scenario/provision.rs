//! Writes to the accounting database, against `sacctmgr`. Each must change only what it names.

use std::collections::BTreeSet;

use serde_json::json;
use slurmrest::{
    Client, ErrorKind,
    model::{
        AccountSettings, AdminLevel, AssociationKey, AssociationSettings, Change, QosSettings,
        TresChange, UserSettings,
    },
    provision::Declaration,
};

use super::{assert_kind, if_supported};
use crate::site::Site;

/// A line for each record, with the settings that are its own.
const DUMP: &str = "
sacctmgr -nP show qos format=name,priority,flags,maxtres,maxjobspu | sed 's/^/qos /'
sacctmgr -nP show account format=account,description | sed 's/^/account /'
mariadb -N slurm_acct_db -e \"select concat('coordinator ', acct, '|', user) from acct_coord_table where not deleted\"
sacctmgr -nP show wckeys format=user,wckey | sed 's/^/wckey /'
sacctmgr -nP show user format=user,defaultwckey | sed -n '/|./s/^/default wckey /p'
sacctmgr -nP show user format=user,defaultaccount,adminlevel | sed 's/^/user /'
sacctmgr -nP show association woplimits \
    format=account,user,partition,parentname,share,maxjobs,grptres,qos | sed 's/^/association /'";

const DECLARATION: &str = "
qos: [{name: burst, priority: 10, max_tres: cpu=8, flags: [DenyOnLimit, NoDecay]}]
accounts: [{name: optics, parent: physics, description: lasers, fairshare: 10}]
users: [{name: guest, account: optics, qos: [burst, debug], default_qos: debug, grp_tres: cpu=20}]";

pub async fn creating(site: &Site) {
    let slurm = site.client("root").await;
    let mut database = Database::read(site);
    let exported = slurm.export().await.unwrap();
    assert!(
        slurm
            .plan(&exported.to_string().parse().unwrap())
            .await
            .unwrap()
            .is_empty()
    );

    let declaration: Declaration = DECLARATION.parse().unwrap();
    let Some(plan) = if_supported(!site.is_before("22.05"), slurm.plan(&declaration).await) else {
        return database.assert_changes(&[]);
    };
    missing_logins(site, &slurm).await;
    slurm.apply(&plan, |_| {}).await.into_result().unwrap();
    assert!(slurm.plan(&declaration).await.unwrap().is_empty());
    database.assert_changes(&[
        "+qos burst|10|DenyOnLimit,NoDecay|cpu=8|",
        "+account optics|lasers",
        "+association optics|||physics|10|||",
        "+user guest|optics|None",
        "+association optics|guest|||1||cpu=20|burst,debug",
    ]);

    let settings = AssociationSettings::default;
    let qos = QosSettings::default().priority(5);
    slurm.create_qos("spare", &qos).await.unwrap();
    assert_kind(
        slurm.create_qos("spare", &qos).await,
        ErrorKind::AlreadyExists,
    );
    let text = AccountSettings::default().description("maps");
    slurm
        .create_account("geology", &text, &settings().max_jobs(3))
        .await
        .unwrap();
    slurm
        .create_user("newcomer", "geology", &settings())
        .await
        .unwrap();
    let second = AssociationKey::user_in_partition("newcomer", "ops", "open");
    slurm
        .create_association(&second, &settings().max_jobs(2))
        .await
        .unwrap();
    database.assert_changes(&[
        "+qos spare|5|||",
        "+account geology|maps",
        "+association geology|||root|1|3||",
        "+user newcomer|geology|None",
        "+association geology|newcomer|||1|||",
        "+association ops|newcomer|open||1|2||",
    ]);

    let student = site.client("student").await;
    assert_kind(
        student.create_qos("mine", &qos).await,
        ErrorKind::Permission,
    );
    database.assert_changes(&[]);
}

pub async fn changing(site: &Site) {
    let slurm = site.client("root").await;
    let mut database = Database::read(site);
    let is_supported = !site.is_before("23.11");
    let (science, chemist) = (
        AssociationKey::account("science"),
        AssociationKey::user("chemist", "chemistry"),
    );
    let settings = AssociationSettings::default;
    let memory = TresChange::default().set("mem", 1024);
    let user = UserSettings::default()
        .default_account("teaching")
        .admin_level(AdminLevel::Operator);
    for outcome in [
        slurm
            .change_qos("long", &QosSettings::default().priority(7))
            .await,
        slurm
            .change_account("physics", &AccountSettings::default().description("matter"))
            .await,
        slurm
            .change_association(&science, &settings().grp_tres(memory))
            .await,
        slurm
            .change_association(&chemist, &settings().max_jobs(9))
            .await,
        slurm
            .change_association(
                &AssociationKey::account("teaching"),
                &settings().max_jobs(Change::Clear),
            )
            .await,
        slurm.change_user("physicist", &user).await,
        slurm.add_coordinator("ops", "engineer").await,
    ] {
        if_supported(is_supported, outcome);
    }
    if !is_supported {
        return database.assert_changes(&[]);
    }
    database.assert_changes(&[
        "-qos long|0|PartitionTimeLimit|cpu=128|",
        "+qos long|7|PartitionTimeLimit|cpu=128|",
        "-account physics|physics",
        "+account physics|matter",
        "-association science|||root|1||cpu=512|long,normal",
        "+association science|||root|1||cpu=512,mem=1G|long,normal",
        "-association chemistry|chemist|||1|||",
        "+association chemistry|chemist|||1|9||",
        "-association teaching|||root|1|4||debug,normal",
        "+association teaching|||root|1|||debug,normal",
        "-user physicist|physics|None",
        "+user physicist|teaching|Operator",
        "+coordinator ops|engineer",
    ]);
}

pub async fn removing(site: &Site) {
    wckeys(site).await;
    let slurm = site.client("root").await;
    site.sh("s() { sacctmgr -i \"$@\"; }
        s add qos old; s add account retired
        s add user leaver Account=ops; s add user leaver Account=retired
        s add user leaver Account=teaching Partition=open,debug
        s add coordinator Account=teaching Names=chemist");
    let mut database = Database::read(site);
    let is_supported = !site.is_before("23.11");
    let in_debug = AssociationKey::user_in_partition("leaver", "teaching", "debug");
    if if_supported(is_supported, slurm.remove_association(&in_debug).await).is_some() {
        database.assert_changes(&["-association teaching|leaver|debug||1|||"]);
    }
    for outcome in [
        slurm.remove_coordinator("teaching", "chemist").await,
        slurm.remove_user("leaver").await,
        slurm.remove_account("retired").await,
        slurm.remove_qos("old").await,
    ] {
        if_supported(is_supported, outcome);
    }
    if !is_supported {
        return database.assert_changes(&[]);
    }
    database.assert_changes(&[
        "-coordinator teaching|chemist",
        "-user leaver|ops|None",
        "-association ops|leaver|||1|||",
        "-association retired|leaver|||1|||",
        "-association teaching|leaver|open||1|||",
        "-account retired|retired",
        "-association retired|||root|1|||",
        "-qos old|0|||",
    ]);
    assert_kind(slurm.remove_qos("old").await, ErrorKind::NotFound);
}

async fn wckeys(site: &Site) {
    let slurm = site.client("root").await;
    // Before 23.11.4, adding a wckey with sacctmgr hangs a slurmdbd that has no `TrackWCKey`.
    site.sh(
        r#"cluster=$(sacctmgr -nP show cluster format=cluster | head -1)
        mariadb slurm_acct_db -e "insert into ${cluster}_wckey_table
        (creation_time, user, wckey_name, is_def) values
        (1, 'student', 'course', 0), (1, 'student', 'thesis', 1), (1, 'engineer', 'course', 1)""#,
    );
    let mut database = Database::read(site);
    let export = slurm.export().await.unwrap();
    let users = serde_json::to_value(&export).unwrap()["users"].take();
    let student = (users.as_array().unwrap().iter()).find(|user| user["name"] == "student");
    assert_eq!(student.unwrap()["wckeys"], json!(["course", "thesis"]));
    assert_eq!(student.unwrap()["default_wckey"], "thesis");
    let root = site.client("root").await;
    let listed = root.wckeys().await.unwrap();
    let listed = listed
        .iter()
        .map(|wckey| format!("{}|{}|{}", wckey.id, wckey.name, wckey.user));
    assert_eq!(
        Vec::from_iter(listed).join("\n"),
        site.sh("sacctmgr -nP show wckeys format=id,wckey,user")
    );

    let apply = async |users: &str| {
        let declaration = format!("users: [{users}]").parse()?;
        let plan = slurm.plan(&declaration).await?;
        slurm.apply(&plan, |_| {}).await.into_result()
    };
    let added = apply(
        "{name: chemist, wckeys: [assay, Grant], default_wckey: grant},
         {name: student, wckeys: [grant, thesis]}",
    );
    if if_supported(!site.is_before("22.05"), added.await).is_some() {
        database.assert_changes(&[
            "+wckey chemist|assay",
            "+wckey chemist|grant",
            "+default wckey chemist|grant",
            "+wckey student|grant",
        ]);
    }

    let shared = apply("{name: student, wckeys: [{name: course, state: absent}]}");
    assert_kind(shared.await, ErrorKind::Unsupported);
    let changed = apply(
        "{name: chemist, default_wckey: assay},
         {name: student, wckeys: [{name: course, state: absent}]},
         {name: engineer, wckeys: [{name: course, state: absent}], default_wckey: repairs}",
    );
    if if_supported(!site.is_before("23.11"), changed.await).is_none() {
        return database.assert_changes(&[]);
    }
    database.assert_changes(&[
        "-default wckey chemist|grant",
        "+default wckey chemist|assay",
        "-wckey student|course",
        "-wckey engineer|course",
        "+wckey engineer|repairs",
        "-default wckey engineer|course",
        "+default wckey engineer|repairs",
    ]);
}

/// `guest` has a login but no association, and the strangers have neither.
async fn missing_logins(site: &Site, slurm: &Client) {
    assert_eq!(
        site.sh("getent passwd guest stranger1 stranger2 | cut -d: -f1"),
        "guest"
    );
    let declaration = ["guest", "stranger1", "stranger2"].into_iter().fold(
        Declaration::default(),
        |declaration, name| {
            declaration.association(&AssociationKey::user(name, "ops"), &Default::default())
        },
    );
    let notes = slurm.plan(&declaration).await.unwrap().notes().join("\n");
    if site.is_before("23.11") {
        assert_eq!(notes, "");
    } else {
        assert!(
            notes.contains("no login for stranger1, stranger2; "),
            "{notes}"
        );
    }
}

/// The lines of [`DUMP`] when it was last run.
struct Database<'a> {
    site: &'a Site,
    lines: BTreeSet<String>,
}

impl<'a> Database<'a> {
    fn read(site: &'a Site) -> Self {
        let lines = site.sh(DUMP).lines().map(str::to_owned).collect();
        Self { site, lines }
    }

    /// Checks which lines have come (`+`) and gone (`-`).
    #[track_caller]
    fn assert_changes(&mut self, expected: &[&str]) {
        let before = std::mem::replace(self, Self::read(self.site)).lines;
        let added = self
            .lines
            .difference(&before)
            .map(|line| format!("+{line}"));
        let removed = before
            .difference(&self.lines)
            .map(|line| format!("-{line}"));
        let found: BTreeSet<String> = added.chain(removed).collect();
        let expected = expected.iter().map(|&line| line.to_owned()).collect();
        let (unexpected, missing) = (&found - &expected, &expected - &found);
        assert!(
            found == expected,
            "unexpected {unexpected:?}, missing {missing:?}"
        );
    }
}
