"""One client for every slurmrestd, from Slurm 21.08 to 26.05.

    slurm = slurmrest.Client.from_env()
    job = slurm.submit("#!/bin/sh\\nhostname", partition="debug")
    print(slurm.wait(job).state)

`AsyncClient` has the same calls for asyncio. `slurmrest.mock` is a slurmrestd for tests.
"""

import typing as _typing

from slurmrest import access as access
from slurmrest import accounting as accounting
from slurmrest import auth as auth
from slurmrest import clusters as clusters
from slurmrest import mock as mock
from slurmrest import model as model
from slurmrest import provision as provision
from slurmrest import store as store
from slurmrest import watch as watch
from slurmrest._native import __version__ as __version__
from slurmrest._tasks import AsyncStream as AsyncStream
from slurmrest._tasks import Stream as Stream
from slurmrest.auth import *
from slurmrest.client import *
from slurmrest.clusters import AsyncClusters as AsyncClusters
from slurmrest.clusters import Clusters as Clusters
from slurmrest.errors import *
from slurmrest.errors import PermissionError as PermissionError
from slurmrest.model import *

if not _typing.TYPE_CHECKING:
    # `import *` must not hide Python's own PermissionError.
    __all__ = [name for name in dir() if name[0] != "_" and name != "PermissionError"]
