"""A portal's back end: a job form, a user's jobs and their output, with pages at /docs.

    pip install fastapi uvicorn
    SLURMRESTD_URL=https://slurm.example.org uvicorn portal:app

Each caller sends a Slurm token of their own as `Authorization: Bearer`, so the portal has no
privileges in Slurm. To show output, it must run where it can read the jobs' files.
"""

import functools
import os
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

import slurmrest
from slurmrest.access import MenuItem

STATUSES = {
    slurmrest.ErrorKind.AUTHENTICATION: 401,
    slurmrest.ErrorKind.PERMISSION: 403,
    slurmrest.ErrorKind.NOT_FOUND: 404,
    slurmrest.ErrorKind.INVALID_INPUT: 422,
    slurmrest.ErrorKind.REJECTED: 422,
    slurmrest.ErrorKind.UNAVAILABLE: 503,
}

app = FastAPI(title="Job portal")


class Form(BaseModel):
    command: list[str]
    directory: str
    minutes: int = Field(default=60, gt=0)
    partition: str | None = None
    after: list[str] = []


@functools.lru_cache(maxsize=256)
def client_for(token: str) -> slurmrest.AsyncClient:
    return slurmrest.AsyncClient(os.environ["SLURMRESTD_URL"], token=token)


async def caller(
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> slurmrest.AsyncClient:
    return client_for(bearer.credentials)


Slurm = Annotated[slurmrest.AsyncClient, Depends(caller)]


@app.exception_handler(slurmrest.Error)
async def explain(request: Request, error: slurmrest.Error) -> JSONResponse:
    status = 429 if error.is_queue_full else STATUSES.get(error.kind, 502)
    return JSONResponse({"detail": str(error), "limits": error.limits}, status)


@app.get("/queues")
async def queues(slurm: Slurm) -> list[MenuItem]:
    """The partitions, accounts and QOS that the form may offer."""
    return (await slurm.access().user(await slurm.user_name())).queues()


@app.get("/jobs")
async def jobs(slurm: Slurm) -> list[slurmrest.Job]:
    return await slurm.jobs(user=await slurm.user_name())


@app.put("/jobs/{name}")
async def submit(slurm: Slurm, name: str, form: Form) -> str:
    """Gives the job's id. A second click, or a retry after a lost reply, gives the same job."""
    return await slurm.submit_once(
        form.command,
        name=name,
        working_directory=form.directory,
        time_limit=form.minutes,
        partition=form.partition,
        dependency=form.after,
    )


@app.get("/jobs/{job}/output")
async def output(slurm: Slurm, job: str, follow: bool = False) -> StreamingResponse:
    # The portal reads the file with its own rights, so it must ask whose job this is.
    if {record.user for record in await slurm.job(job)} != {await slurm.user_name()}:
        raise HTTPException(403, "this is another user's job")
    chunks = slurm.logs(job, follow=follow)
    # An error can set the status only before the first bytes are sent.
    first = await anext(chunks, None)

    async def body() -> AsyncIterator[bytes]:
        async with chunks:
            yield first.data if first else b""
            async for chunk in chunks:
                yield chunk.data

    return StreamingResponse(body(), media_type="text/plain")
