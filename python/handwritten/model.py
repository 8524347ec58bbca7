AssociationKey = _values.AssociationKey
Clear = _values.Clear
Memory = _values.Memory
Unlimited = _values.Unlimited
UNLIMITED: typing.Final = _values.UNLIMITED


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
