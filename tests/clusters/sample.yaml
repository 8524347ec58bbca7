# Every key of the cluster file. Each later release must open this file as it is.
clusters:
  north:
    url: https://north.example.org/slurm
    token_file: north.jwt
    enforce: associations,limits,qos,partitions
  south:
    url: unix:/run/slurmrestd.sock
    token_command: [scontrol, token]
    cluster: alpha
  east:
    url: http://east.example.org:6820
    key_file: /etc/slurm/jwt_hs256.key
    user: portal
  west:
    url: https://west.example.org
    token_env: WEST_JWT
    ca_file: tls/ca.pem
    client_cert_file: tls/portal.pem
    client_key_file: tls/portal.key
  lab: {url: "http://127.0.0.1:6820", token: not-a-real-token}
