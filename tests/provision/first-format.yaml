cluster: alpha
qos:
  - {name: burst, priority: 10, max_tres: cpu=8, max_submit_jobs: 20, max_jobs_per_user: 2, grace_time: 60, preempt: [preempt]}
accounts:
  - {name: optics, parent: physics, description: lasers, organization: university, fairshare: 10}
partition_defaults:
  debug: {grp_tres: cpu=2, max_nodes: 1}
users:
  - name: guest
    account: optics
    qos: [burst, debug]
    default_qos: debug
    comment: visiting
    partitions: [{name: debug}, {name: gpu, grp_tres: gres/gpu=1}]
