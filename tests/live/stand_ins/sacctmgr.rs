//! sacctmgr.

use super::Both;
use crate::common::Finished;

const RANDOM_LINES: usize = 12;
const LIMITS: &str =
    "GrpCPUs GrpJobs GrpTRES GrpWall MaxJobs MaxNodes MaxSubmit MaxTRES MaxWall Priority";
/// Each kind of record, with its fields beside the limits.
const RECORDS: [(&str, &str); 5] = [
    (
        "assoc",
        "Account Cluster DefaultQOS Fairshare Partition QOS User",
    ),
    ("assoc tree", "Account User Share"),
    (
        "user withassoc",
        "User DefaultAccount Admin Account Partition QOS",
    ),
    ("account withassoc", "Account Description Organization User"),
    (
        "qos",
        "Name Description MaxTRESPU Preempt UsageFactor Flags",
    ),
];

/// What an Ansible role and ColdFront run, and then some of what administrators type.
const ROLE: &str = "
    -i add qos burst
    -i add qos scavenge Priority=5 MaxWall=1:00:00 Flags=DenyOnLimit MaxTRESPerUser=cpu=4,mem=4G
    -i modify qos where name=burst set MaxTRES=cpu=4,node=1 MaxSubmitJobs=10 MaxJobsPerUser=2 GraceTime=120 Preempt=scavenge
    -i add account name=optics cluster=$C Organization=Lab 'Description=two words' Parent=science
    -i add user name=guest cluster=$C account=optics partition=batch,debug QOS=burst,scavenge DefaultQOS=burst
    -i modify user where name=guest cluster=$C account=optics partition=batch set GrpTRES=cpu=4
    -Q -i create account name=grant cluster=$C Fairshare=10
    -Q -i create user name=guest cluster=$C account=grant QOS+=scavenge
    -Q -i modify user where name=guest cluster=$C account=grant set QOS-=scavenge
    -Q -i modify account grant where Cluster=$C set GrpSubmitJobs=0
    -Q -i modify user User=guest where Cluster=$C set DefaultAccount=grant
    -Q -i create account name=expired cluster=$C
    -Q -i create user name=guest cluster=$C account=expired
    -Q -i delete user where name=guest cluster=$C account=expired
    -Q -i delete account where name=expired cluster=$C
    -Q -i delete user where name=guest cluster=$C account=grant
    -i modify qos scavenge set Flags+=NoDecay MaxWall=-1
    -i modify account optics set MaxJobs=3 description=Lasers
    -i add user guest account=nosuch
    -i add coordinator account=optics names=guest
    -i modify qos nosuch set Priority=1";

const UNDO: &str = "
    -i delete coordinator account=optics names=guest
    -i delete user guest
    -i delete account optics,grant,expired
    -i delete qos burst,scavenge";

const DATABASE: &str = "
    sacctmgr -P show associations
    sacctmgr -P show users withcoord
    sacctmgr -P show accounts
    sacctmgr -P show qos | sort";

pub fn read(both: &Both) {
    let lines = "
        sacctmgr show associations
        sacctmgr show association tree where accounts=science withsubaccounts format=account,share
        sacctmgr show assoc where parent=root format=cluster,account,Share,QOS%50
        sacctmgr list assoc user= format=acc,grptres%-30,maxw -p
        sacctmgr -Pn show assoc where user=student account=teaching format=Partition,GrpTRES,MaxNodes
        sacctmgr show assoc student
        sacctmgr show assoc format=bogus
        sacctmgr show users withcoord
        sacctmgr show user where name=Physicist,nosuch
        sacctmgr -n -s list user physicist format=account%256
        sacctmgr -nP show users withassoc format=user,account,qos where account=teaching
        sacctmgr show accounts withassoc
        sacctmgr show account physics,ops withcoord
        sacctmgr show qos format=name,priority,maxwall,maxtres%20,preempt,gracetime,usagefactor,flags
        sacctmgr show clusters
        sacctmgr show tres
        sacctmgr show wckeys
        sacctmgr show bogus";
    both.expect_all_same("root", lines);
    both.expect_same("chemist", "sacctmgr show user chemist withassoc");
    if both.is_at_least(24, 11) {
        both.expect_same("chemist", "sacctmgr show qos");
    }
    if both.is_at_least(23, 11) {
        let dump = r#"f=$(mktemp); sacctmgr dump "$(sacctmgr -nP show cluster format=cluster)" file=$f
            grep -v -e '^#' -e '^QOS' $f; rm $f"#;
        both.expect_same("root", dump);
    }
    let mut random = both.random();
    for _ in 0..RANDOM_LINES {
        let style = random.choice(["", "-n", "-p", "-P"]).unwrap();
        let (records, own) = random.choice(RECORDS).unwrap();
        let fields = Vec::from_iter(own.split(' ').chain(LIMITS.split(' ')));
        let columns = (0..random.usize(1..7)).map(|_| {
            let width = random.choice(["", "", "%12", "%-14", "%30"]).unwrap();
            format!("{}{width}", random.choice(&fields).unwrap())
        });
        let format = Vec::from_iter(columns).join(",");
        let line = format!("sacctmgr {style} show {records} format={format}");
        both.expect_same("root", &line);
    }
}

/// The role is run twice by each. Every line must print the same, and each run leave the same database.
pub fn write(both: &Both) {
    // Older releases cannot change a record safely, and describe an addition in other words.
    if !both.is_at_least(23, 11) {
        return;
    }
    let cluster = &both.site.cluster;
    let transcript = |run: fn(&Both, &str, &str) -> Finished| {
        let mut transcript = Vec::new();
        for lines in [ROLE, ROLE, UNDO] {
            for line in lines.trim().lines() {
                let line = format!("sacctmgr {}", line.trim().replace("$C", cluster));
                let Finished { code, stdout, .. } = run(both, "root", &line);
                transcript.push(format!("{line}: {code:?}\n{stdout}"));
            }
            transcript.push(both.site.sh(DATABASE));
        }
        transcript
    };
    let real = transcript(Both::real);
    for (ours, real) in transcript(Both::stand_in).iter().zip(&real) {
        assert_eq!(ours, real);
    }

    // Without -i it asks, and nobody answers.
    let unanswered = both.stand_in("root", "sacctmgr add qos burst </dev/null");
    assert!(unanswered.stdout.ends_with(" Changes Discarded\n"));
    assert_eq!(both.site.sh("sacctmgr -n show qos burst"), "");
    both.stand_in("root", "echo y | sacctmgr add qos burst")
        .success();
    assert_eq!(
        both.site.sh("sacctmgr -nP show qos burst format=name"),
        "burst"
    );
    // An unset variable in a script must not select everyone.
    for line in [
        "sacctmgr -i delete user name=",
        "sacctmgr -i modify user set MaxJobs=1",
    ] {
        let before = both.site.sh(DATABASE);
        assert_eq!(both.stand_in("root", line).code, Some(1), "{line}");
        assert_eq!(both.site.sh(DATABASE), before, "{line}");
    }
}
