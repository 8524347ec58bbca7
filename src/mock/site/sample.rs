//! The sample site.

use super::Site;

impl Site {
    /// A ready site, the cluster `alpha`, with one of each common rule. `slurmrest --demo` uses it.
    ///
    /// | User | Accounts | Note |
    /// |---|---|---|
    /// | `physicist` | `physics`, `teaching` | Coordinates `physics` |
    /// | `chemist` | `chemistry` | Has an association of its own for the partition `debug` |
    /// | `student` | `teaching` | Only in the partitions `batch`, `debug` and `open` |
    /// | `engineer` | `ops` | In the Unix group `hpcstaff` |
    /// | `root` | `root` | The administrator |
    pub fn sample() -> Self {
        Self::new("alpha").sample_partitions().sample_accounts()
    }

    #[rustfmt::skip]
    fn sample_partitions(self) -> Self {
        self.partition("batch", "Nodes=cn[001-004],head Default=YES DefaultTime=60 MaxTime=2-00:00:00")
            .partition("gpu", "Nodes=gpu[01-02],head AllowAccounts=physics,ops MaxTime=1-00:00:00 QOS=gpucap")
            .partition("research", "Nodes=head AllowAccounts=science")
            .partition("open", "Nodes=head DenyAccounts=teaching")
            .partition("nonscience", "Nodes=head DenyAccounts=science")
            .partition("debug", "Nodes=head AllowQos=debug MaxTime=30 MaxNodes=2")
            .partition("steady", "Nodes=head DenyQos=preempt")
            .partition("staff", "Nodes=head AllowGroups=hpcstaff")
            .partition("rootonly", "Nodes=head RootOnly=YES")
            .partition("hidden", "Nodes=head Hidden=YES")
            .partition("paused", "Nodes=head State=DOWN")
            .partition("draining", "Nodes=head State=DRAIN")
            .partition("retired", "Nodes=head State=INACTIVE")
    }

    #[rustfmt::skip]
    fn sample_accounts(self) -> Self {
        self.qos("debug", "Priority=100 MaxWall=30 MaxJobsPerUser=2 Preempt=preempt")
            .qos("long", "MaxWall=14-00:00:00 MaxTRES=cpu=128 Flags=PartitionTimeLimit")
            .qos("preempt", "GraceTime=120 UsageFactor=0.5")
            .qos("gpucap", "MaxTRESPerUser=cpu=16")
            .account("science", "Description='natural sciences' Organization=university")
            .account("science", "QOS=normal,long GrpTRES=cpu=512")
            .account("physics", "Parent=science Organization=science Fairshare=60 MaxWall=7-00:00:00")
            .account("chemistry", "Parent=science Organization=science Fairshare=40 QOS+=preempt")
            .account("teaching", "QOS=normal,debug MaxJobs=4")
            .account("ops", "QOS=normal,debug,long,preempt")
            .user("physicist", "Account=physics,teaching")
            .user("chemist", "Account=chemistry")
            .user("chemist", "Account=chemistry Partition=debug QOS=debug DefaultQOS=debug")
            .user("student", "Account=teaching Partition=batch,debug,open GrpTRES=cpu=4")
            .user("engineer", "Account=ops DefaultQOS=preempt Groups=hpcstaff")
            .account("physics", "Coordinators=physicist")
    }
}
