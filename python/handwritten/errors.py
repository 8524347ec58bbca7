class Error(Exception):
    """Why a call failed. Each `ErrorKind` has a subclass."""

    kind: typing.ClassVar[ErrorKind]

    def __init__(
        self,
        message: str,
        *,
        may_have_applied: bool = False,
        slurm_errors: abc.Sequence[SlurmError] = (),
        route: str | None = None,
        status: int | None = None,
        json_path: str | None = None,
        retry_after: datetime.timedelta | None = None,
        is_queue_full: bool = False,
        limits: abc.Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.may_have_applied = may_have_applied
        """Whether a change may have taken effect all the same. Look before sending it again."""
        self.slurm_errors = list(slurm_errors)
        """Every error in Slurm's reply."""
        self.route = route
        """The method and path of the request."""
        self.status = status
        """The HTTP status. Releases disagree on it, so prefer the exception's class."""
        self.json_path = json_path
        """Where in the reply decoding stopped."""
        self.retry_after = retry_after
        """How long a proxy asked clients to stay away."""
        self.is_queue_full = is_queue_full
        """Whether a job was refused only because too many are queued, so it may be accepted later."""
        self.limits = list(limits)
        """The limits for which a job was refused, by their names in Slurm, such as `MaxWall`."""

    @property
    def slurm_number(self) -> int | None:
        """The first error number in Slurm's reply."""
        return next((error.number for error in self.slurm_errors if error.number is not None), None)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> typing.Any:
        from slurmrest._pydantic import error_schema

        return error_schema(cls, _of_kind, list(ErrorKind))


def _of_kind(kind: ErrorKind, message: str, **details: typing.Any) -> Error:
    """The exception for an error of the crate."""
    subclass = next(subclass for subclass in Error.__subclasses__() if subclass.kind == kind)
    return subclass(message, **details)
