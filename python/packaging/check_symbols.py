"""Fails unless the module and the command of a wheel need nothing but glibc 2.28 and Python.

maturin's audit leaves out the command. It also passes a symbol without a version, which is what
the linker leaves in a module that calls a function of a later glibc.
"""

import argparse
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection, GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

NEWEST_GLIBC = (2, 28)
GLIBC_LIBRARY = re.compile(r"(libc|libdl|libm|libpthread|librt|libutil|ld-linux[\w-]*)\.so\.\d")
MODULE = re.compile(r"slurmrest/_native\..*so")
COMMAND = re.compile(r"[^/]+\.data/scripts/slurmrest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel
    if faults := list(faults_of_wheel(wheel)):
        sys.exit("\n".join([f"{wheel.name} does not keep to glibc 2.28:", *faults]))
    print(f"{wheel.name}: the module and the command keep to glibc 2.28")


def faults_of_wheel(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as wheel:
        for role, pattern in [("module", MODULE), ("command", COMMAND)]:
            names = list(filter(pattern.fullmatch, wheel.namelist()))
            if not names:
                yield f"the {role} is missing"
            for name in names:
                for need in unmet_needs(ELFFile(io.BytesIO(wheel.read(name)))):
                    yield f"the {role} needs {need}"


def unmet_needs(file: ELFFile) -> Iterator[str]:
    dynamic = file.get_section_by_name(".dynamic")
    if isinstance(dynamic, DynamicSection):
        for tag in dynamic.iter_tags("DT_NEEDED"):
            library = tag.needed  # type: ignore[attr-defined]
            if not GLIBC_LIBRARY.fullmatch(library):
                yield library

    versions = needed_versions(file)
    imports = list(imported_symbols(file))
    # The loader refuses a version that it lacks even if only weak symbols have it, or none.
    for index, version in versions.items():
        if not is_old_enough(version):
            names = sorted(name for name, _, used in imports if used == index)
            yield f"{version} ({', '.join(names)})"
    for name, is_weak, used in imports:
        if used not in versions and not is_weak and not name.startswith(("Py", "_Py")):
            yield f"{name}, which no linked library has"


def needed_versions(file: ELFFile) -> dict[int, str]:
    section = file.get_section_by_name(".gnu.version_r")
    if not isinstance(section, GNUVerNeedSection):
        return {}
    return {need["vna_other"]: need.name for _, needs in section.iter_versions() for need in needs}


def imported_symbols(file: ELFFile) -> Iterator[tuple[str, bool, object]]:
    """The name of each, whether it is weak, and the index of its version."""
    symbols = file.get_section_by_name(".dynsym")
    versions = file.get_section_by_name(".gnu.version")
    if not isinstance(symbols, SymbolTableSection):
        return
    for number, symbol in enumerate(symbols.iter_symbols()):
        if symbol.name and symbol["st_shndx"] == "SHN_UNDEF":
            index = None
            if isinstance(versions, GNUVerSymSection):
                index = versions.get_symbol(number)["ndx"]
            yield symbol.name, symbol["st_info"]["bind"] == "STB_WEAK", index


def is_old_enough(version: str) -> bool:
    number = re.fullmatch(r"GLIBC_(\d+)\.(\d+)(\.\d+)?", version)
    return number is not None and (int(number[1]), int(number[2])) <= NEWEST_GLIBC


if __name__ == "__main__":
    main()
