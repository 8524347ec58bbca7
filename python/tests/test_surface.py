"""What the package offers. The files in `stored/` were written by 0.2.0, and never change."""

import ast
import builtins
import dataclasses
import graphlib
import json
import pickle
import pkgutil
import pydoc
import re
import typing
from pathlib import Path

import pytest

import slurmrest
from slurmrest import _core

STORED = Path(__file__).parent / "stored"
RESULTS = [json.loads(line) for line in (STORED / "0.2.0.jsonl").read_text().splitlines()]
SOURCES = sorted(Path(slurmrest.__file__).parent.glob("*.py"))

# What the changelog's upgrade steps take away.
REMOVED: dict[str, set[str]] = {}


def test_the_names_of_0_2_0_remain():
    for line in (STORED / "0.2.0-names.txt").read_text().splitlines():
        path, members = line.split(":")
        owner = pkgutil.resolve_name(path)
        present = set()
        for base in getattr(owner, "__mro__", [owner]):
            present |= {*getattr(base, "__dict__", ()), *getattr(base, "__annotations__", ())}
        assert set(members.split()) - present <= REMOVED.get(path, set()), path


@pytest.mark.parametrize("stored", RESULTS, ids=lambda stored: stored["class"])
def test_what_0_2_0_stored_still_loads(stored):
    # The pickle of a record holds its `to_json`, which `from_json` reads.
    result = pickle.loads(stored["pickle"].encode("latin-1"))
    assert type(result) is pkgutil.resolve_name(stored["class"])
    value = str(result) if isinstance(stored["value"], str) else _attributes(result, is_top=True)
    _assert_holds(json.loads(json.dumps(value, default=_attributes)), stored["value"])


def _attributes(value, is_top=False):
    """What `to_dict` of 0.2.0 made of a value, which is how the stored ones are described."""
    if dataclasses.is_dataclass(value):
        return vars(value)
    if not isinstance(value, _core.Record) or isinstance(value, _core.Text) and not is_top:
        return str(value)
    return {name: getattr(value, name) for name in value._fields} or json.loads(value.to_json())


def _assert_holds(new, old):
    """`new` is `old`, but may have more keys."""
    if isinstance(old, dict):
        assert isinstance(new, dict)
        for key in old.keys() - set().union(*REMOVED.values()):
            _assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            _assert_holds(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("module", ["slurmrest", "slurmrest.errors", "slurmrest.model"])
def test_a_star_import_hides_no_builtin(module):
    names = {}
    exec(f"from {module} import *", names)  # noqa: S102 - a function cannot import *
    assert {"NotFoundError", "Job"} & names.keys()
    assert not names.keys() & dir(builtins)


def test_no_modules_import_each_other():
    def imports(source):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module != "slurmrest":
                yield node.module
            elif isinstance(node, ast.ImportFrom):
                yield from (f"slurmrest.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)

    graph = {f"slurmrest.{file.stem}".removesuffix(".__init__"): imports(file) for file in SOURCES}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("slurmrest.model") < order.index("slurmrest.client")


def test_annotations_resolve():
    assert typing.get_type_hints(slurmrest.clusters.Failure)["error"] is slurmrest.Error


@pytest.mark.parametrize("name", ["Client", "AsyncClient", "store.Store", "watch.Watcher"])
def test_help_is_written_for_python(name):
    text = pydoc.render_doc(f"slurmrest.{name}", renderer=pydoc.plaintext)
    assert "close(" in text
    assert not re.findall(r"(?i)\bclon(?:e|ing)|\b(?:a|its|the|dropped) future\b|tokio|`Ok`", text)
