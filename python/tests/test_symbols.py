"""The check of a wheel's symbols must refuse what would not load with glibc 2.28."""

import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[1] / "packaging/check_symbols.py"
PATHS = {"module": "slurmrest/_native.abi3.so", "command": "slurmrest-1.data/scripts/slurmrest"}

GLIBC = tuple(map(int, platform.libc_ver()[1].split("."))) if platform.libc_ver()[1] else ()
pytestmark = pytest.mark.skipif(GLIBC < (2, 30), reason="it links to a function of glibc 2.30")


def check(folder, functions):
    """Checks a wheel whose files each call one function."""
    with zipfile.ZipFile(folder / "test.whl", "w") as wheel:
        for role, function in functions.items():
            source = f"int {function}(void); int call(void) {{ return {function}(); }}"
            compile_c = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / role]
            subprocess.run(compile_c, input=source, text=True, check=True)
            wheel.write(folder / role, PATHS[role])
    command = [sys.executable, CHECK, folder / "test.whl"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, result.stderr.splitlines()[1:]


@pytest.mark.parametrize(
    ("functions", "faults"),
    [
        ({"module": "PyErr_CheckSignals", "command": "getpid"}, []),
        ({"module": "getpid", "command": "gettid"}, ["the command needs GLIBC_2.30 (gettid)"]),
        ({"module": "gettid", "command": "getpid"}, ["the module needs GLIBC_2.30 (gettid)"]),
        (
            {"module": "later", "command": "getpid"},
            ["the module needs later, which no linked library has"],
        ),
        ({"module": "getpid"}, ["the command is missing"]),
    ],
)
def test_only_a_whole_wheel_for_an_old_glibc_passes(tmp_path, functions, faults):
    assert check(tmp_path, functions) == (1 if faults else 0, faults)
