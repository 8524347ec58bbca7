AssociationKey = _values.AssociationKey
Clear = _values.Clear
Memory = _values.Memory
Unlimited = _values.Unlimited
UNLIMITED: typing.Final = _values.UNLIMITED
UNLIMITED_TIME: typing.Final = _core.UNLIMITED_TIME
"""What `to_dict` has for `UNLIMITED` among times. It is longer than any limit of Slurm."""


class JobFilter:
    """The keyword arguments that choose jobs. A job must match each, in any one of its values."""


class JobSpec:
    """A batch job for `Client.submit`: a script, and the options of `sbatch`.

    Each method returns a new spec. What it sets wins over the script's `#SBATCH` lines.

    Nothing is taken from this process unless you call `inherit`. The job starts in the node's
    `/tmp` unless it names a directory, and has the user's login environment.

    Specs can be compared, and pickled unless they inherit. The `repr` has no script or variables.
    """

    def __repr__(self) -> str:
        return f"<JobSpec {self}>"

    def __eq__(self, other: object) -> bool:
        return self._equals(other) if isinstance(other, JobSpec) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))


class Outcomes:
    def into_result(self) -> list[_T]:
        """Returns `succeeded`, or raises the first error if anything failed."""
        if self.failed:
            error = copy.copy(self.failed[0][1])
            error.may_have_applied = bool(self.succeeded) or any(
                failure.may_have_applied for _, failure in self.failed
            )
            raise error
        return self.succeeded
