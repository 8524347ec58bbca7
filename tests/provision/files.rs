//! What a file means, and what is said about a wrong one.

use slurmrest::{ErrorKind, provision::Declaration};

use crate::{FIRST_FORMAT, plan, planned, rows, sample, titles, writes};

#[tokio::test]
async fn the_first_format_still_means_the_same() {
    let (_mock, slurm) = sample("26.05").await;
    let expected = "\
+ create qos burst
    grace_time: 00:01:00
    max_jobs_per_user: 2
    max_submit_jobs_per_user: 20
    max_tres: cpu=8
    preempt: preempt
    priority: 10
+ create account optics
    description: lasers
    organization: university
    fairshare: 10
    parent: physics
+ create user guest
+ create association user=guest account=optics partition=debug
    comment: visiting
    default_qos: debug
    grp_tres: cpu=2
    max_tres: node=1
    qos: burst,debug
    # makes optics the user's default account
+ create association user=guest account=optics partition=gpu
    comment: visiting
    default_qos: debug
    grp_tres: gres/gpu=1
    qos: burst,debug

Plan for cluster alpha: 5 to create, 0 to change, 0 to remove.";
    let from_windows = format!("\u{feff}{}", FIRST_FORMAT.replace('\n', "\r\n"));
    for file in [FIRST_FORMAT, &from_windows] {
        assert_eq!(planned(&slurm, file).await.to_string(), expected);
    }
}

#[tokio::test]
async fn other_spellings_mean_the_same() {
    let (_mock, slurm) = sample("26.05").await;
    let plain =
        "qos: [{name: q, max_tres: 'cpu=8,mem=2G', max_wall: '01:30:00', preempt: [debug, long]}]";
    let expected = planned(&slurm, plain).await.to_string();
    for file in [
        "qos: [{name: q, max_tres: cpu=8,mem=2048, max_wall: 90, preempt: 'long, debug'}]",
        "QOS: [{Name: Q, MaxCPUs: 008, MaxTRESPerJob: MEM=2gb, MaxWall: 0-1:30, Preempt: [debug, long]}]",
        "qos:\n- {<<: {max_wall: 89:30, preempt: [debug, long]}, name: q, max-tres: 'mem=2G, cpu=8'}",
        r#"{"qos": [{"name": "q", "max_tres": "cpu=8,mem=2G", "max_wall": 90, "preempt": ["debug", "long"]}]}"#,
    ] {
        assert_eq!(planned(&slurm, file).await.to_string(), expected, "{file}");
    }
}

/// The names are the headings of `sacctmgr show qos` and `show assoc`, and those that `modify` takes.
#[tokio::test]
async fn sacctmgrs_short_names_are_keys() {
    let (_mock, slurm) = sample("26.05").await;
    let cases = "
        qos | MaxTRESPU: cpu=2 | max_tres_per_user: cpu=2
        qos | MaxTRESPA: cpu=2 | max_tres_per_account: cpu=2
        qos | MaxTRESPJ: cpu=2 | max_tres: cpu=2
        qos | MaxTRESPN: cpu=2 | max_tres_per_node: cpu=2
        qos | MaxTRESRunMinsPerAcct: cpu=2 | max_tres_run_mins_per_account: cpu=2
        qos | MaxJobsPU: 2 | max_jobs_per_user: 2
        qos | MaxJobsAccruePA: 2 | max_jobs_accrue_per_account: 2
        qos | MaxSubmitPA: 2 | max_submit_jobs_per_account: 2
        qos | MaxSubmitJobsPU: 2 | max_submit_jobs_per_user: 2
        qos | MaxCPUsPU: 2 | max_tres_per_user: cpu=2
        qos | MaxNodesPU: 2 | max_tres_per_user: node=2
        qos | UsageThres: 2 | usage_threshold: 2
        qos | PreemptMode: on | preempt_mode: SUSPEND
        accounts | MaxCPURunMins: 2 | max_tres_run_mins: cpu=2
        accounts | GrpMem: 2048 | grp_tres: mem=2G
        accounts | ParentName: ops | parent: ops
        accounts | Def QOS: normal | default_qos: normal";
    for [section, written, setting] in rows(cases) {
        let file = format!("{section}: [{{name: new, {written}}}]");
        let plan = planned(&slurm, &file).await.to_string();
        assert!(plan.contains(&format!("    {setting}\n")), "{file}\n{plan}");
    }
}

#[tokio::test]
async fn names_stay_names() {
    let (_mock, slurm) = sample("26.05").await;
    let file = "# é\naccounts: [no, 007, 1.10, true, 1e3, 0x1f]";
    let plan = planned(&slurm, file).await;
    let names = ["no", "007", "1.10", "true", "1e3", "0x1f"];
    let expected = names.map(|name| format!("create account {name}"));
    assert_eq!(titles(&plan), expected);
}

#[tokio::test]
async fn a_mistake_is_named_with_its_line() {
    let (mock, slurm) = sample("26.05").await;
    let cases = "
        user: [] | did you mean `users`?
        qos: [{name: q, max_tress: cpu=1}] | did you mean `max_tres`?
        qos: [{name: q, MaxTRESSPU: cpu=1}] | did you mean `max_tres_per_user`?
        qos: [{name: q, MaxWallDuration: 1}] | did you mean `max_wall`?
        qos: [{name: q, MaxTRESRunMins: cpu=1}] | `max_tres_run_mins_per_account` or `max_tres_run_mins_per_user`
        qos: [{name: q, RawUsage: 0}] | use sacctmgr
        qos: [{name: q, Fairshare: 1}] | key of an account or a user
        accounts: [{name: ops, MaxTRESPU: cpu=1}] | key of a QOS
        users: [{name: chemist, Def WCKey: a}] | did you mean `default_wckey`?
        accounts: [{name: ops, QOS-: debug}] | no += or -=
        accounts: [{name: ops, GrpTRES+: cpu=1}] | no += or -=
        accounts: [{name: ops, grp_tres: cpu-=1}] | no += or -=
        accounts: [{name: ops, max_jobs: +=1}] | no += or -=
        accounts: [{name: ops, max_jobs: -5}] | -1 to clear it
        accounts: [{name: ops, max_jobs: 4294967294}] | more than Slurm can store
        accounts: [{name: ops, default_qos: +long}] | a name, without + or -
        accounts: [{name: ops, qos: [+long, -long]}] | both +long and -long
        qos: [{name: q, preempt_mode: [cancel, requeue]}] | only one of
        qos: [{name: q, preempt_mode: [cluster, cancel]}] | take no other
        qos: [{name: q, absent: true}] | write `state: absent`
        qos: [{name: q, state: gone}] | present or absent
        qos: [{name: q, priority: }] | has no value
        qos: [{name: q, max_jobs: 1.5}] | not a whole number
        qos: [{name: q, max_jobs: 9999999999}] | more than Slurm can store
        qos: [{name: q, max_wall: soon}] | not a length of time
        qos: [{name: q, max_tres: gpu=1}] | tracks no gpu
        qos: [{name: q, max_tres: node=1, max_nodes: 2}] | already sets this
        qos: [{name: q, flags: [Fast]}] | Fast is not one of
        qos: [{name: q, description: it's}] | cannot store
        qos: [{name: preempt, preempt: [debug]}] | cycle: preempt -> debug -> preempt
        qos: [{name: preempt, state: absent}] | default QOS of association user=engineer
        qos: [{name: q, description: ''}] | is empty
        qos:\u{a0}[{name: q}] | no-break space
        qos: [q, Q] | already on line 2
        users: [{name: chemist, default_wckey: a, DefaultWCKey: b}] | `DefaultWCKey` is already on line 2
        {preserve_case_user: true, PreserveCaseUser: false} | `PreserveCaseUser` is already on line 2
        qos: [{priority: 1}] | has no `name`
        qos: {name: q} | expected a list
        qos: [{name: q | not valid YAML
        accounts: [{name: a, parent: phys}] | no account phys
        accounts: [{name: science, parent: physics}] | cycle: science -> physics -> science
        accounts: [{name: ops, coordinators: [nobody]}] | no user nobody
        accounts: [{name: ops, qos: [normal]}] | user=engineer account=ops would be preempt
        accounts: [{name: root, state: absent}] | root cannot be removed
        accounts: ['a,b'] | may not hold ','
        partition_defaults: {debu: {max_jobs: 1}} | no partition debu
        users: [{name: u}] | needs an `account`
        users: [{name: u, account: phys}] | no account phys
        users: [{name: u, account: ops, qos: [lon]}] | no QOS lon
        users: [{name: u, account: ops, qos: [+long, debug]}] | either the whole list
        users: [{name: u, account: ops, partitions: [gp]}] | no partition gp
        users: [{name: u, account: physics, default_qos: debug}] | not in its list
        users: [{name: u, account: ops, default_account: physics}] | no association with
        users: [{name: u, account: ops}, {name: U, account: OPS}] | already on line 2
        users: [{name: chemist, max_jobs: 1}, {name: chemist, state: absent}] | absent
        users: [{name: u, account: ops, all_partitions: false}] | either `partitions` or
        users: [{name: u, account: ops, all_partitions: true, partitions: [gpu]}] | either `partitions` or
        users: [{name: chemist, account: chemistry, all_partitions: true, state: absent}] | could mean one association or all
        accounts: [{name: ops, parent: ''}] | name an account
        qos: [{name: q, preempt_mode_is_complete: }] | must be false or true
        cluster: beta | this is cluster alpha";
    for [line, cause] in rows(cases) {
        let error = plan(&slurm, &format!("# A site.\n{line}"))
            .await
            .expect_err(line);
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{message}");
        assert!(
            message.contains("line 2: ") && message.contains(cause),
            "{line}\n{message}"
        );
    }
    assert_eq!(writes(&mock), 0);
}

#[test]
fn empty_oversized_and_exploding_files_are_refused() {
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let exploding = "k0: &a0 [x]\n".to_owned() + &String::from_iter((1..12).map(level));
    for (file, cause) in [
        ("# Nothing.\n".to_owned(), "it is empty"),
        (" ".repeat((16 << 20) + 1), "16 MiB"),
        ("[".repeat(100_000), "not valid YAML"),
        (exploding, "not valid YAML"),
    ] {
        let error = file.parse::<Declaration>().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_long_name_is_not_repeated_whole_in_each_problem() {
    let file = format!("qos: [{{name: {}, a: 1, b: 1}}]", "q".repeat(10_000));
    let message = file.parse::<Declaration>().unwrap_err().to_string();
    assert!(
        message.contains("QOS qqq") && message.len() < 5_000,
        "{message}"
    );
}
