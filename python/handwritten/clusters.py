class Answers:
    _pair = ("label", "answer")


class Clusters:
    def ask(self, question: abc.Callable[[Member], _T]) -> Answers[_T]:
        """Asks every cluster the same question at once, each on a thread.

        A `slurmrest.Error` or a missed deadline is that cluster's failure. A late question is no
        longer waited for, so use this to read, not to write.
        """

        def ask_one(member: _native.Handle) -> _T | slurmrest.errors.Error:
            try:
                return question(Member._made_by(lambda: member, self))
            except slurmrest.errors.Error as error:
                return error

        return _separate_failures(_tasks.wait(_call("clusters.Clusters._ask", self, ask_one), self))


class AsyncClusters:
    async def ask(self, question: abc.Callable[[AsyncMember], abc.Awaitable[_T]]) -> Answers[_T]:
        """Asks every cluster the same question at once, each in a task.

        A `slurmrest.Error` or a missed deadline is that cluster's failure. A late question is
        cancelled, so use this to read, not to write.
        """
        import asyncio

        is_over = asyncio.Event()

        async def ask_one(member: _native.Handle) -> _T | slurmrest.errors.Error:
            answer = question(AsyncMember._made_by(lambda: member, self))
            asking, ending = asyncio.ensure_future(answer), asyncio.create_task(is_over.wait())
            ending.add_done_callback(lambda _: asking.cancel())
            try:
                return await asking
            except slurmrest.errors.Error as error:
                return error
            finally:
                ending.cancel()

        try:
            task = _call("clusters.Clusters._ask", self, _tasks.blocking(ask_one))
            answers = await _tasks.wait_async(task, self)
        finally:
            is_over.set()
        return _separate_failures(answers)


def _separate_failures(mixed: Answers[typing.Any]) -> Answers[typing.Any]:
    answers = [pair for pair in mixed.answers if not isinstance(pair[1], slurmrest.errors.Error)]
    raised = [Failure(*pair) for pair in mixed.answers if isinstance(pair[1], slurmrest.errors.Error)]
    return Answers(answers, sorted(mixed.failures + raised, key=lambda failure: failure.label))
