"""Reads 10,000 jobs and a few fields of each, beside PyPI's slurmrestapi and `json.loads`.

usage: python python/benches/jobs.py [JOBS.json]

It needs a release build of this package, `pip install slurmrestapi`, and Linux's /proc. The list is
one of the mock's jobs many times over, unless a saved reply of v0.0.44 is named. Each reader runs in
a new process, and the rounds are interleaved. `json.loads` is not charged for the download.
"""

import http.server
import importlib
import json
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

JOBS = 10_000
ROUNDS = 5
ROUTE = "/slurm/v0.0.44/jobs"

Read = Callable[[], Sequence[object]]


def with_slurmrest(url: str, token: str) -> Read:
    import slurmrest

    slurm = slurmrest.Client.connect(url, token=token, api_version="v0.0.44")
    return lambda: [(it.id, it.name, it.state, it.user, it.submit_time) for it in slurm.jobs()]


def with_slurmrestapi(url: str, token: str) -> Read:
    generated = importlib.import_module("slurmrestapi")
    settings = generated.Configuration(host=url, api_key={"token": token})
    api = generated.SlurmApi(generated.ApiClient(settings))
    return lambda: [
        (it.job_id, it.name, it.job_state[0], it.user_name, it.submit_time.number)
        for it in api.slurm_v0044_get_jobs().jobs
    ]


def with_json(url: str, token: str) -> Read:
    body = get(url + ROUTE, token)
    return lambda: [
        (it["job_id"], it["name"], it["job_state"][0], it["user_name"], it["submit_time"]["number"])
        for it in json.loads(body)["jobs"]
    ]


READERS = {"slurmrest": with_slurmrest, "json.loads": with_json, "slurmrestapi": with_slurmrestapi}


def get(url: str, token: str) -> bytes:
    request = urllib.request.Request(url, headers={"X-SLURM-USER-TOKEN": token})
    with urllib.request.urlopen(request) as reply:
        return bytes(reply.read())


def measure(name: str, url: str, token: str) -> None:
    """Prints the number of jobs, the seconds by the clock and of CPU, and the peak in MB."""
    read = READERS[name](url, token)
    clock, cpu = time.perf_counter(), time.process_time()
    count = len(read())
    clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(count, clock, cpu, int(peak) * 1024 / 1e6)


def job_list(sample: bytes) -> bytes:
    reply = json.loads(sample)
    held = next(job for job in reply["jobs"] if job["name"] == "held")
    reply["jobs"] = [held | {"job_id": number + 1} for number in range(JOBS)]
    return json.dumps(reply, indent=2).encode()


def serve(body: bytes, mock_url: str, token: str) -> str:
    """Answers the list of jobs with `body`, and all else as the mock does."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            is_list = self.path.split("?")[0].rstrip("/") == ROUTE
            reply = body if is_list else get(mock_url + self.path, token)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def compare(path: str | None = None) -> None:
    import slurmrest

    mock = slurmrest.mock.Site.sample().start("26.05")
    token = mock.token("root", 3600)
    body = Path(path).read_bytes() if path else job_list(get(mock.url() + ROUTE, token))
    url = serve(body, mock.url(), token)

    runs: dict[str, list[list[float]]] = {name: [] for name in READERS}
    for _ in range(ROUNDS):
        for name, results in runs.items():
            command = [sys.executable, __file__, "--measure", name, url]
            output = subprocess.check_output(command, input=token, text=True)
            results.append([float(word) for word in output.split()])
    counts = {int(run[0]) for results in runs.values() for run in results}
    if len(counts) != 1:
        raise SystemExit(f"the readers disagree on the number of jobs: {counts}")

    print(f"{counts.pop()} jobs in {len(body) / 1e6:.0f} MB; the best of {ROUNDS} runs")
    best = {name: [min(column) for column in zip(*results)][1:] for name, results in runs.items()}
    for name, (clock, cpu, peak) in best.items():
        ratios = [theirs / ours for theirs, ours in zip(best[name], best["slurmrest"])]
        print(
            f"{name:13}{clock:7.3f} s ({ratios[0]:4.1f} x)   CPU {cpu:6.3f} s ({ratios[1]:4.1f} x)"
            f"   peak {peak:4.0f} MB ({ratios[2]:4.1f} x)"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], sys.argv[3], token=sys.stdin.read())
    else:
        compare(*sys.argv[1:])
