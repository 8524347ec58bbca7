#!/usr/bin/env python3
"""Packs recordings into one archive per release. The same input gives the same bytes.

usage: fixtures.py RECORDINGS_DIR OUT_DIR
"""
import io
import json
import lzma
import sys
import tarfile
from pathlib import Path


def without_prose(node: dict[str, object]) -> dict[str, object]:
    # A schema may have a property called "description"; that one is an object, and stays.
    return {key: value for key, value in node.items() if not (key in ("description", "summary") and isinstance(value, str))}


def content(file: Path) -> bytes:
    if file.name != "openapi.json":
        return file.read_bytes()
    return json.dumps(json.loads(file.read_bytes(), object_hook=without_prose), separators=(",", ":")).encode()


def pack(release: Path) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for file in sorted(path for path in release.rglob("*") if path.is_file()):
            data = content(file)
            member = tarfile.TarInfo(file.relative_to(release).as_posix())
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return lzma.compress(archive.getvalue(), check=lzma.CHECK_NONE, preset=6 | lzma.PRESET_EXTREME)


def main(recordings: Path, out: Path) -> None:
    releases = sorted(index.parent for index in recordings.glob("*/index.json"))
    if not releases:
        sys.exit(f"{recordings} holds no RELEASE/index.json; make one with `cargo xtask lab record`")
    for release in releases:
        (out / f"{release.name}.tar.xz").write_bytes(pack(release))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
