//! The sample site.

use super::description::Site;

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
    ///
    /// | Jobs | State |
    /// |---|---|
    /// | 1, 2, 3, 4 | Completed; failed with code 3; killed by signal 9; cancelled |
    /// | 5 | Running |
    /// | 6, 8+0, 8+1, 10 | Held. Job 10 was requeued |
    /// | 7 | An array that runs one task at a time: 7_0 is completed, 7_1 running |
    /// | 13 | Waiting for job 5 |
    /// | 14 to 23 | Ended in the past week, in various ways, and known only to the database |
    pub fn sample() -> Self {
        Self::new("alpha")
            .sample_partitions()
            .sample_accounts()
            .sample_jobs()
    }

    #[rustfmt::skip]
    fn sample_partitions(self) -> Self {
        self.nodes("head", "CPUs=8 RealMemory=16000")
            .nodes("cn[001-004]", "CPUs=64 RealMemory=256000 Features=avx512,ib")
            .nodes("gpu[01-02]", "CPUs=32 RealMemory=512000 Gres=gpu:a100:4")
            .nodes("cn004", "State=DRAIN Reason='bad DIMM'")
            .reservation("maintenance", "StartTime=now+30-0 Duration=120 Nodes=cn[001-002] Users=root")
            .reservation("maintenance", "Flags=MAINT,IGNORE_JOBS,SPEC_NODES")
            .partition("batch", "Nodes=cn[001-004],head Default=YES DefaultTime=60 MaxTime=2-00:00:00")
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

    #[rustfmt::skip]
    fn sample_jobs(self) -> Self {
        self.job("physicist", "JobName=completed CPUsPerTask=2 Mem=500 TimeLimit=10 \
                  JobState=COMPLETED RunTime=8 TotalCPU=12 MaxRSS=400")
            .job("chemist", "JobName=failed TimeLimit=5 \
                  ExitCode=3 RunTime=1 TotalCPU=0:45 MaxRSS=20")
            .job("chemist", "JobName=signalled TimeLimit=5 \
                  ExitCode=0:9 RunTime=2 TotalCPU=1 MaxRSS=150")
            .job("student", "JobName=cancelled Partition=debug QOS=debug TimeLimit=5 Hold=YES \
                  JobState=CANCELLED")
            .job("engineer", "JobName=running Partition=batch,open TimeLimit=600 Comment=a|b,c \
                  JobState=RUNNING RunTime=95")
            .job("physicist", "JobName=held Partition=steady QOS=long TimeLimit=UNLIMITED Hold=YES")
            .job("physicist", "JobName=array TimeLimit=600 Array=0-9%1")
            .job("engineer", "JobName=het TimeLimit=5 Hold=YES HetJobOffset=0")
            .job("engineer", "JobName=het TimeLimit=5 Hold=YES HetJobOffset=1 NumTasks=2")
            .job("engineer", "JobName=requeued TimeLimit=600 Hold=YES Restarts=1")
            .job("physicist", "JobId=7_0 \
                  JobState=COMPLETED RunTime=20 EndTime=now-3 TotalCPU=19 MaxRSS=120")
            .job("physicist", "JobId=7_1 JobState=RUNNING RunTime=3")
            .job("engineer", "JobName=report Dependency=afterok:5")
            .job("physicist", "JobName=lattice NumCPUs=64 Mem=128G TimeLimit=1-0 \
                  JobState=COMPLETED RunTime=20:00:00 EndTime=now-6-0 TotalCPU=51-0 MaxRSS=101G")
            .job("chemist", "JobName=dft NumCPUs=32 Mem=200G TimeLimit=1-0 \
                  JobState=COMPLETED RunTime=9:30:00 EndTime=now-5-0 TotalCPU=3-0 MaxRSS=18G")
            .job("physicist", "JobName=train Partition=gpu NumCPUs=16 Gres=gpu:4 Mem=64G TimeLimit=12:00:00 \
                  JobState=TIMEOUT RunTime=12:00:00 EndTime=now-3-0 TotalCPU=2-12 MaxRSS=40G GPUUtil=92 GPUMem=30G")
            .job("chemist", "JobName=docking NumCPUs=8 Mem=4G TimeLimit=240 \
                  JobState=OUT_OF_MEMORY RunTime=35 EndTime=now-2-0 TotalCPU=250 MaxRSS=4G")
            .job("engineer", "JobName=burn-in NumCPUs=64 Mem=240G TimeLimit=480 \
                  JobState=NODE_FAIL RunTime=190 EndTime=now-1-4")
            .job("physicist", "JobName=train Partition=gpu NumCPUs=16 Gres=gpu:4 Mem=64G TimeLimit=1-0 \
                  JobState=COMPLETED RunTime=15:10:00 EndTime=now-1-0 TotalCPU=3-6 MaxRSS=42G GPUUtil=340 GPUMem=140G")
            .job("student", "JobName=homework NumCPUs=4 Mem=8G TimeLimit=120 \
                  JobState=COMPLETED RunTime=50 EndTime=now-1-0 TotalCPU=49 MaxRSS=300")
            .job("chemist", "JobName=dft QOS=preempt NumCPUs=32 Mem=32G TimeLimit=1-0 \
                  JobState=PREEMPTED RunTime=4:00:00 EndTime=now-8:00:00 TotalCPU=4-20 MaxRSS=19G")
            .job("physicist", "JobName=analysis NumCPUs=8 Mem=32G TimeLimit=480 \
                  JobState=CANCELLED RunTime=75 EndTime=now-3:00:00 TotalCPU=80 MaxRSS=2G")
            .job("physicist", "JobName=analysis NumCPUs=8 Mem=32G TimeLimit=480 \
                  JobState=COMPLETED RunTime=100 EndTime=now-1:00:00 TotalCPU=700 MaxRSS=9G")
    }
}
