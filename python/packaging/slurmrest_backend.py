"""Builds the wheel with maturin, and puts the native `slurmrest` command in it.

maturin builds an extension module or a program, but not both. It does pack a data directory, and
pip installs that directory's `scripts` on the PATH. An entry point would start Python first, which
takes longer than most of the command's work.
"""

import argparse
import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import maturin  # type: ignore[import-untyped]

# maturin looks for this name: the module's, and `.data`.
DATA = Path("slurmrest._native.data")

Settings = Mapping[str, Any] | None


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with command_in_data(config_settings):
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with command_in_data(config_settings):
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


build_sdist = maturin.build_sdist
# Without this hook, pip would build the whole wheel just to learn its name.
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


@contextlib.contextmanager
def command_in_data(settings: Settings) -> Iterator[None]:
    command = build_command(maturin.get_maturin_pep517_args(settings))
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(command, DATA / "scripts")
        yield
    finally:
        shutil.rmtree(DATA)


def build_command(maturin_arguments: list[str]) -> str:
    """Builds it with the module's profile and target, so that both share all dependencies."""
    if not shutil.which("cargo"):
        raise SystemExit("building slurmrest needs Rust; install it from https://rustup.rs")
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    chosen, _ = parser.parse_known_args(maturin_arguments)
    # In the sdist, the manifest beside pyproject.toml is the crate's and not the package's.
    manifest = maturin.get_config().get("manifest-path", "Cargo.toml")
    cargo = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics"]
    cargo.append(f"--manifest-path={manifest}")
    cargo += ["--package=slurmrest", "--bin=slurmrest", f"--profile={chosen.profile}"]
    if chosen.target:
        cargo.append(f"--target={chosen.target}")
    output = subprocess.run(cargo, stdout=subprocess.PIPE, check=True).stdout
    messages = map(json.loads, output.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))
