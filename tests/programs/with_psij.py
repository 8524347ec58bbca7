"""Runs jobs through PSI/J, and prints what became of each."""

from pathlib import Path

from psij import Job, JobExecutor, JobSpec, JobState, ResourceSpecV1
from psij.executors.batch.slurm import SlurmExecutorConfig


def submit(executor: JobExecutor, name: str, command: str, tasks: int = 1) -> Job:
    spec = JobSpec(
        name=f"psij-{name}",
        executable="/bin/sh",
        arguments=["-c", command],
        directory=Path.cwd(),
        stdout_path=Path(f"psij-{name}.out").absolute(),
        resources=ResourceSpecV1(node_count=1, processes_per_node=tasks),
        launcher="srun",
    )
    job = Job(spec)
    executor.submit(job)
    return job


def main() -> None:
    config = SlurmExecutorConfig(
        work_directory=Path("psij").absolute(),
        queue_polling_interval=1,
        initial_queue_polling_delay=1,
    )
    executor = JobExecutor.get_instance("slurm", config=config)
    ranks = submit(executor, "ranks", "printenv SLURM_PROCID", tasks=2)
    broken = submit(executor, "broken", "exit 3")
    endless = submit(executor, "endless", "sleep 600")

    ranks.wait()
    print("ranks", ranks.status.state, sorted(Path("psij-ranks.out").read_text().split()))
    broken.wait()
    print("broken", broken.status.state, broken.status.exit_code)
    endless.wait(target_states=[JobState.ACTIVE])
    endless.cancel()
    endless.wait()
    print("endless", endless.status.state)


main()
