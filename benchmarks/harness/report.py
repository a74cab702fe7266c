"""Markdown for the results."""

import os
import platform
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from wsbridge import __version__
from wsbridge.core.cpu import get_core_count

Row = Mapping[str, object]


def format_table(rows: Sequence[Row]) -> str:
    """Return a Markdown table with a column per key. Missing cells are empty."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in columns] for row in rows]
    lines = (columns, ["---"] * len(columns), *cells)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def print_progress(row: Row) -> Row:
    """Print `row` to stderr immediately, so that an interrupted run has partial results."""
    print(*(f"{name}: {value}" for name, value in row.items()), sep="; ", file=sys.stderr)
    return row


def describe_machine() -> str:
    cpuinfo_file = Path("/proc/cpuinfo")
    lines = cpuinfo_file.read_text().splitlines() if cpuinfo_file.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    # Virtual machines report one model name for several generations.
    cpu = fields.get("model name", platform.machine())
    if "flags" in fields:
        cpu += f" {'with' if 'vnni' in fields['flags'] else 'without'} VNNI"
    return (
        f"wsbridge {__version__} on {cpu}, {get_core_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; load before the run {os.getloadavg()[0]:.1f}"
    )
