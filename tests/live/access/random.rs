//! Sites made up from a seed, with every rule that bears on submission.

use fastrand::Rng;
use slurmrest::model::Enforcement;

use crate::support::{Site, Suite};

pub const USERS: [(&str, &[&str]); 4] = [
    ("ann", &["ann", "red"]),
    ("bob", &["bob", "red", "blue"]),
    ("cyd", &["cyd"]),
    ("dot", &["dot", "blue"]),
];
const ACCOUNTS: [&str; 6] = ["a0", "a1", "a2", "a3", "a4", "a5"];
const PARTITIONS: [&str; 7] = ["p0", "P1", "p2", "p3", "Px4", "p5", "p6"];
const QOS: [&str; 5] = ["normal", "q1", "q2", "q3", "q4"];

/// The files of a site.
#[derive(Debug)]
pub struct Plan {
    pub enforcement: Enforcement,
    /// Whether users see only their own associations.
    pub is_private: bool,
    pub slurm_conf: String,
    pub accounts: String,
    /// The users' associations, as user and account.
    members: Vec<(&'static str, &'static str)>,
    dice: Dice,
}

impl Plan {
    pub fn new(seed: u64, suite: Suite) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let accounting = dice.pick(&[
            "associations,limits,qos",
            "limits,qos",
            "safe,qos",
            "associations,limits,qos",
            "associations",
            "limits",
            "qos",
            "",
        ]);
        let partitions = dice.pick(&["ALL", "ALL", "ANY", "NO"]);
        let mut enforcement: Enforcement = accounting.parse().unwrap();
        enforcement.partitions = partitions != "NO";
        let mut conf = vec![
            format!("EnforcePartLimits={partitions}"),
            "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU".to_owned(),
            "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1".to_owned(),
            "NodeName=head NodeAddr=127.0.0.1 CPUs=64 RealMemory=16000".to_owned(),
            "NodeName=off NodeAddr=127.0.0.11 CPUs=4 State=DOWN".to_owned(),
        ];
        if !accounting.is_empty() {
            conf.push(format!("AccountingStorageEnforce={accounting}"));
        }
        conf.extend(dice.partitions());
        let mut members = Vec::new();
        let mut commands = vec![dice.qos(suite), dice.accounts(), dice.users(&mut members)];
        let is_private = dice.chance(30);
        if is_private {
            // Users cannot tell a hidden account from a missing one.
            commands.push(vec!["add account gone".to_owned()]);
        }
        // sacctmgr refuses some of these, which leaves a site like any other.
        let command = |line: &String| format!("sacctmgr -i {line} >/dev/null 2>&1 || true\n");
        Self {
            enforcement,
            is_private,
            slurm_conf: conf.join("\n"),
            accounts: commands.iter().flatten().map(command).collect(),
            members,
            dice,
        }
    }

    pub fn start(&self, suite: Suite) -> Site {
        let users = USERS.map(|(user, groups)| format!("{user} {}", groups[1..].join(",")));
        let private = if self.is_private {
            "PrivateData=users,accounts"
        } else {
            ""
        };
        Site::builder(suite)
            .replace("users", &users.join("\n"))
            .replace("slurm.conf", &self.slurm_conf)
            .replace("accounts.sh", &self.accounts)
            .append("slurmdbd.conf", private)
            .start()
    }

    /// Users with an account, a partition and a QOS, where `-` is none. Most use an account of theirs.
    pub fn attempts(&mut self, count: usize) -> Vec<[String; 4]> {
        let dice = &mut self.dice;
        let mut attempt = || {
            let (user, account) = match dice.0.u8(..100) {
                ..70 => dice.pick(&self.members),
                70..94 => (dice.pick(&USERS).0, dice.pick(&ACCOUNTS)),
                _ => ("root", "root"),
            };
            let (partition, qos) = (dice.pick(&PARTITIONS), dice.pick(&QOS));
            let mut vary = |name: &str| match dice.0.u8(..100) {
                ..20 => "-".to_owned(),
                20..22 => "nosuch".to_owned(),
                22..26 => name.to_uppercase(),
                _ => name.to_owned(),
            };
            [user.to_owned(), vary(account), vary(partition), vary(qos)]
        };
        (0..count).map(|_| attempt()).collect()
    }
}

#[derive(Debug)]
struct Dice(Rng);

impl Dice {
    fn qos(&mut self, suite: Suite) -> Vec<String> {
        let mut flags = vec![
            "DenyOnLimit",
            "DenyOnLimit",
            "DenyOnLimit,OverPartQOS",
            "OverPartQOS",
            "PartitionTimeLimit",
            "PartitionMinNodes",
            "RequiresReservation",
        ];
        flags.push(if suite > Suite::Bookworm {
            "Relative"
        } else {
            "NoDecay"
        });
        let one = |name: &&str| {
            let settings = [
                self.maybe(60, "Flags", &flags),
                self.maybe(35, "MaxWall", &["20", "90", "600"]),
                self.maybe(20, "MaxSubmitJobsPerUser", &["0", "900", "900"]),
                self.maybe(8, "MaxSubmitJobsPerAccount", &["0", "900"]),
                self.maybe(15, "MaxJobsPerUser", &["0", "50"]),
                self.maybe(30, "MaxTRES", &["cpu=0", "cpu=3", "cpu=12", "node=1"]),
                self.maybe(15, "MaxTRESPerUser", &["cpu=0", "cpu=10"]),
                self.maybe(8, "GrpTRES", &["cpu=0", "cpu=14"]),
                self.maybe(8, "MinTRES", &["cpu=2"]),
                self.maybe(8, "LimitFactor", &["2"]),
            ];
            format!("add qos {name} {}", settings.concat())
        };
        QOS[1..].iter().map(one).collect()
    }

    fn accounts(&mut self) -> Vec<String> {
        let mut commands = Vec::new();
        if self.chance(40) {
            let default = self.pick(&QOS);
            commands.push(format!(
                "modify account root set QOS+={default} DefaultQOS={default}"
            ));
        }
        for (index, name) in ACCOUNTS.iter().enumerate() {
            let parent = if index > 0 && self.chance(75) {
                ACCOUNTS[index - 1 - self.0.usize(..index.min(2))]
            } else {
                "root"
            };
            let (name, settings) = (self.any_case(name), self.association());
            commands.push(format!("add account {name} Parent={parent} {settings}"));
        }
        commands
    }

    fn users(&mut self, members: &mut Vec<(&'static str, &'static str)>) -> Vec<String> {
        let mut commands = Vec::new();
        // The last user has no association.
        for (user, _) in &USERS[..3] {
            for account in self.some(&ACCOUNTS, 3) {
                members.push((user, account));
                let add = format!("add user {user} Account={account}");
                let is_general = self.chance(75);
                if is_general {
                    commands.push(format!("{add} {}", self.association()));
                }
                if !is_general || self.chance(35) {
                    let partitions = self.some(&PARTITIONS, 3).join(",");
                    commands.push(format!(
                        "{add} Partition={partitions} {}",
                        self.association()
                    ));
                }
            }
        }
        if self.chance(30) {
            commands.push("modify user ann set AdminLevel=Operator".to_owned());
        }
        commands.push(format!(
            "add coordinator Account={} Names=bob",
            self.pick(&ACCOUNTS)
        ));
        commands
    }

    fn association(&mut self) -> String {
        let some = self.some(&QOS, 4);
        let (list, first) = (some.join(","), some[0]);
        let qos = match self.0.u8(..100) {
            ..20 => format!("QOS={list} "),
            20..40 => format!("QOS={list} DefaultQOS={first} "),
            40..65 => format!("QOS+={list} "),
            65..72 => format!("QOS-={first} "),
            _ => String::new(),
        };
        let limits = [
            self.maybe(20, "MaxWall", &["30", "120"]),
            self.maybe(10, "MaxSubmitJobs", &["0", "900", "900"]),
            self.maybe(4, "GrpSubmitJobs", &["0", "900"]),
            self.maybe(10, "MaxJobs", &["0", "50"]),
            self.maybe(15, "MaxTRES", &["cpu=0", "cpu=2", "cpu=6"]),
            self.maybe(12, "GrpTRES", &["cpu=0", "cpu=7", "cpu=13"]),
            self.maybe(3, "GrpTRESMins", &["cpu=0"]),
        ];
        qos + &limits.concat()
    }

    fn partitions(&mut self) -> Vec<String> {
        let default = self.0.usize(..=PARTITIONS.len());
        let accounts = [&ACCOUNTS[..], &["gone", "gone", "root", "ALL"]].concat();
        let one = |(index, name): (usize, &&str)| {
            // A chain that runs into a ring without being part of it makes slurmctld spin for ever.
            let alternate = match index {
                0..3 => PARTITIONS[(index + 1) % 3],
                _ => self.pick(&[&PARTITIONS[index + 1..], &["nosuch"]].concat()),
            };
            let nodes = match self.0.u8(..100) {
                ..4 => "",
                4..8 => "Nodes=head MinNodes=2 ",
                8..14 => "Nodes=head,off MinNodes=2 ",
                _ => "Nodes=head ",
            };
            let settings = [
                self.maybe(if index == default { 100 } else { 0 }, "Default", &["YES"]),
                self.maybe(35, "State", &["DOWN", "DRAIN", "DRAIN", "INACTIVE"]),
                self.maybe(75, "Alternate", &[alternate]),
                self.list(30, "AllowAccounts", &accounts),
                self.list(25, "DenyAccounts", &accounts),
                self.list(20, "AllowQos", &QOS),
                self.list(20, "DenyQos", &QOS),
                self.maybe(
                    25,
                    "AllowGroups",
                    &["red", "blue", "red,blue", "cyd", "ALL"],
                ),
                self.maybe(30, "QOS", &[QOS[index % QOS.len()]])
                    .repeat(usize::from(index < 5)),
                self.maybe(40, "MaxTime", &["60", "300"]),
                self.maybe(15, "Hidden", &["YES"]),
                self.maybe(5, "RootOnly", &["YES"]),
                self.maybe(4, "ReqResv", &["YES"]),
                self.maybe(10, "DisableRootJobs", &["YES"]),
            ];
            format!("PartitionName={name} {nodes}{}", settings.concat())
        };
        PARTITIONS.iter().enumerate().map(one).collect()
    }

    fn maybe(&mut self, percent: u8, key: &str, values: &[&str]) -> String {
        if self.chance(percent) {
            format!("{key}={} ", self.pick(values))
        } else {
            String::new()
        }
    }

    fn list(&mut self, percent: u8, key: &str, names: &[&str]) -> String {
        let names = self.some(names, 3).join(",");
        let names = self.any_case(&names);
        self.maybe(percent, key, &[&names])
    }

    fn any_case(&mut self, name: &str) -> String {
        if self.chance(30) {
            name.to_uppercase()
        } else {
            name.to_owned()
        }
    }

    fn some<T: Copy>(&mut self, items: &[T], most: usize) -> Vec<T> {
        let count = self.0.usize(1..=most);
        self.0.choose_multiple(items.iter().copied(), count)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }
}
