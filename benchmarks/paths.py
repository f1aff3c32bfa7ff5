"""Every feature through every interface, at its usual size and at ten times that: python benchmarks/paths.py [AREA...]

Run it on an idle machine. It prints the table of docs/results/speed.md.
"""

import argparse
import compileall
import os
import pkgutil
import tempfile
import time
from importlib import import_module
from pathlib import Path

import workloads

import woodlens

AREAS = [module.name for module in pkgutil.iter_modules(workloads.__path__)]
# Work that is quicker than this is run again, since one short run is mostly chance.
STEADY_SECONDS, MOST_RUNS = 1.0, 5


def measure(workload: workloads.Workload, size: float) -> tuple[float, float]:
    """The median run's seconds, and how many cores it kept busy."""
    runs = []
    while sum(spent for spent, _ in runs) < STEADY_SECONDS and len(runs) < MOST_RUNS:
        with tempfile.TemporaryDirectory() as cache:
            # No run may find the features of an earlier one.
            os.environ["WOODLENS_CACHE"] = cache
            work = workload.prepare(size)
            busy, started = processor_seconds(), time.perf_counter()
            work()
            spent = time.perf_counter() - started
            runs.append((spent, (processor_seconds() - busy) / spent))
    return sorted(runs)[(len(runs) - 1) // 2]


def processor_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}; all when left out")
    parser.add_argument("--only", default="", metavar="TEXT", help="just the jobs with this in their name")
    arguments = parser.parse_args()
    # As pip leaves an installed package.
    compileall.compile_dir(Path(woodlens.__file__).parent, quiet=1)
    print("| job | through | usual size | time | at ten times the size | growth | cores busy |")
    print("| --- " * 7 + "|")
    for area in arguments.areas or AREAS:
        with tempfile.TemporaryDirectory() as scratch:
            for workload in import_module(f"workloads.{area}").workloads(Path(scratch)):
                if arguments.only in workload.job:
                    (usual, _), (large, cores) = (measure(workload, workload.usual * times) for times in (1, 10))
                    cells = (workload.job, workload.interface, f"{workload.usual:,} {workload.unit}")
                    cells += (duration(usual), duration(large), f"{large / usual:.1f}x", f"{cores:.1f}")
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
