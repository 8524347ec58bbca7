# shellcheck shell=bash
# The accounting database of the default site. `guest` has a login but no association.
s() { sacctmgr -i "$@"; }

s add qos debug Priority=100 MaxWall=00:30:00 MaxJobsPerUser=2
s add qos long MaxWall=14-00:00:00 MaxTRES=cpu=128 Flags=PartitionTimeLimit
s add qos preempt GraceTime=120 UsageFactor=0.5
s add qos gpucap MaxTRESPerUser=cpu=16
s modify qos debug set Preempt=preempt

s add account science Description="natural sciences" Organization=university QOS=normal,long GrpTRES=cpu=512
s add account physics Parent=science Fairshare=60 MaxWall=7-00:00:00
s add account chemistry Parent=science Fairshare=40 QOS+=preempt
s add account teaching QOS=normal,debug MaxJobs=4
s add account ops QOS=normal,debug,long,preempt

s add user physicist Account=physics DefaultAccount=physics
s add user physicist Account=teaching
s add user chemist Account=chemistry DefaultAccount=chemistry
s add user chemist Account=chemistry Partition=debug QOS=debug DefaultQOS=debug
s add user student Account=teaching Partition=batch,debug,open DefaultAccount=teaching GrpTRES=cpu=4
s add user engineer Account=ops DefaultAccount=ops DefaultQOS=preempt
s add coordinator Account=physics Names=physicist
