"""Lists the benchmarks, or describes the machine and runs one or all of them."""

import ast
import os
import subprocess
import sys
import time
from argparse import REMAINDER, ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from benchmarks.harness.report import describe_machine

_EXCLUDED_FROM_ALL = ("soak", "week")  # These take 60 and about 12 minutes


def find_benchmarks() -> dict[str, str]:
    """Map each module that defines `main` to the first line of its docstring."""
    summaries = {}
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = ast.parse(path.read_text())
        if any(getattr(node, "name", None) == "main" for node in module.body):
            summaries[path.stem] = (ast.get_docstring(module) or "").partition("\n")[0]
    return summaries


def run_benchmark(name: str, options: list[str]) -> bool:
    """Run a benchmark in a subprocess, isolated from the others. Return whether it succeeded."""
    print(f"\n## {' '.join([name, *options])}\n", flush=True)
    start_time = time.monotonic()
    status = subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options])
    print(
        f"{'Failed after' if status else 'Took'} {time.monotonic() - start_time:.0f} s.", flush=True
    )
    return status == 0


def main() -> int:
    benchmarks = find_benchmarks()
    all_option = {"all": f"Each of them with its defaults, except {', '.join(_EXCLUDED_FROM_ALL)}."}
    choices = benchmarks | all_option
    parser = ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"  {name:<22}{summary}" for name, summary in choices.items()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--corpus", type=Path, help="the corpus directory")
    parser.add_argument(
        "name", nargs="?", choices=choices, metavar="NAME", help="a benchmark listed below"
    )
    parser.add_argument(
        "options", nargs=REMAINDER, help="the benchmark's options; NAME --help lists them"
    )
    arguments = parser.parse_args()
    if arguments.name is None:
        parser.print_help()
        return 0
    if arguments.name == "all" and arguments.options:
        parser.error("all takes no options; put --corpus before it")
    if arguments.corpus:
        os.environ["WSBRIDGE_CORPUS"] = str(arguments.corpus.resolve())
    default_names = [name for name in benchmarks if name not in _EXCLUDED_FROM_ALL]
    print(describe_machine())
    names = default_names if arguments.name == "all" else [arguments.name]
    failed = [name for name in names if not run_benchmark(name, arguments.options)]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
