"""install_conda.py PREFIX SPEC...: installs conda-forge packages into PREFIX, unless present."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler


async def install_packages(prefix: Path, specs: list[str]) -> None:
    stamp_file, marker_file = prefix / "installed", f"{' '.join(specs)}\n"
    if stamp_file.exists() and stamp_file.read_text() == marker_file:
        return
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    shutil.rmtree(prefix, ignore_errors=True)
    await rattler.install(records, prefix, show_progress=False)
    stamp_file.write_text(marker_file)


if __name__ == "__main__":
    asyncio.run(install_packages(Path(sys.argv[1]).absolute(), sys.argv[2:]))
    os._exit(0)  # rattler's native threads can abort the process during interpreter shutdown
