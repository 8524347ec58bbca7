# Try it on the built-in sample site:
#
#     slurmrest --demo plan examples/provisioning/site.yaml
#
# Whatever is not named here stays as it is.
cluster: alpha

qos:
  - name: burst
    priority: 10
    max_tres: cpu=8,mem=16G
    max_wall: 2-00:00:00
    max_jobs_per_user: 2
    flags: [DenyOnLimit]
    preempt: [preempt]

accounts:
  - name: optics
    parent: physics
    description: lasers and lenses
    fairshare: 10
    qos: [normal, burst, debug]
    coordinators: [physicist]
  - name: teaching
    max_jobs: -1 # lifts the limit

# For each association below that is for one of these partitions.
partition_defaults:
  debug: {grp_tres: cpu=2, max_nodes: 1, default_qos: debug}
  batch: {grp_tres: cpu=16}

users:
  # An association for each partition, and none for the others.
  - name: guest
    account: optics
    partitions:
      - debug
      - {name: batch, grp_tres: cpu=64}
  # One association, for all partitions.
  - name: physicist
    account: optics
  - name: chemist
    account: chemistry
    partitions:
      - {name: debug, state: absent}
