# shellcheck shell=bash
# Every limit has a value of its own, so that two fields cannot be mixed up unnoticed.
s() { sacctmgr -i "$@"; }

s add qos 007 Description="a number" Priority=2000000000 UsageFactor=0
s add qos no PreemptMode=cancel MaxJobsPerUser=0 MaxWall=0 GrpTRES=cpu=0
s add qos gone
s add qos every Description="all limits" Priority=101 GraceTime=102 PreemptExemptTime=00:01:43 PreemptMode=requeue \
  UsageFactor=1.25 UsageThreshold=0.75 LimitFactor=2.5 \
  Flags=DenyOnLimit,EnforceUsageThreshold,NoDecay,NoReserve,OverPartQOS,PartitionMaxNodes,PartitionMinNodes,PartitionTimeLimit,RequiresReservation,UsageFactorSafe \
  GrpJobs=104 GrpJobsAccrue=105 GrpSubmitJobs=106 GrpWall=107 MaxWall=108 MinPrioThresh=109 \
  MaxJobsPerUser=110 MaxJobsPerAccount=111 MaxJobsAccruePerUser=112 MaxJobsAccruePerAccount=113 \
  MaxSubmitJobsPerUser=114 MaxSubmitJobsPerAccount=115 \
  GrpTRES=cpu=116,mem=16G GrpTRESMins=cpu=5000000000 GrpTRESRunMins=cpu=118 \
  MaxTRES=cpu=119 MaxTRESPerNode=cpu=120 MaxTRESPerUser=cpu=121 MaxTRESPerAccount=cpu=122 MaxTRESMins=cpu=123 MinTRES=cpu=2
if [[ $(sacctmgr -V) != *' 22.05.'* ]]; then
  s modify qos every set MaxTRESRunMinsPerUser=cpu=124 MaxTRESRunMinsPerAccount=cpu=125
fi
s modify qos every set Preempt=no,007

s add account every Description="café, and more" Organization=works Fairshare=201 Priority=202 QOS=every,no,007,gone DefaultQOS=no \
  GrpJobs=203 GrpJobsAccrue=204 GrpSubmitJobs=205 GrpWall=206 \
  MaxJobs=207 MaxJobsAccrue=208 MaxSubmitJobs=209 MaxWall=210 MinPrioThresh=211 \
  GrpTRES=cpu=212,mem=1500M GrpTRESMins=cpu=213 GrpTRESRunMins=cpu=214 \
  MaxTRES=cpu=215 MaxTRESPerNode=cpu=216 MaxTRESMins=cpu=217
s add account 007 Parent=every Fairshare=parent QOS-=every
s add account no Fairshare=0 MaxJobs=0 MaxWall=0 GrpTRES=cpu=0
s add account gone QOS=gone

s add user ann Account=every,007,gone DefaultAccount=007 AdminLevel=Operator
s add user ann Account=every Partition=007 MaxJobs=301 MaxTRES=node=3 QOS=007 DefaultQOS=007
s add user bob Account=no
s add user no Account=no Partition=no
s add user gone Account=gone
s add coordinator Account=every Names=bob

# Another cluster, whose controller never runs, with other defaults for the same users.
s add cluster beta
s add account elsewhere Cluster=beta
s add user ann Account=elsewhere Cluster=beta
s add cluster gone
