#!/usr/bin/env python3
"""The memory of each view of stacks that are a thousand frames deep and all different."""

import os
import sys

from measuring import PMUPROF, cost, in_scratch_folder, run, summary_of, workload

MOST_TIMES_THE_FILES = 3
ONE, OTHER = "one.data", "other.data"
VIEWS = [
    ["report", ONE],
    ["report", ONE, "-g", "none"],
    ["report", ONE, "-g", "callee"],
    ["report", ONE, "-s", "srcline"],
    *(["report", ONE, "--format", name] for name in ("json", "csv", "folded", "pprof", "svg", "html", "firefox")),
    ["annotate", "f1", "-i", ONE],
    ["script", ONE],
    ["diff", ONE, OTHER, "--children"],
    ["diff", ONE, OTHER, "--format", "svg"],
]


def megabytes_of(path: str) -> float:
    return os.path.getsize(path) / 1e6


def record(path: str, depth: int) -> None:
    """Stops at about 9,000 samples, however fast the machine is."""
    run(PMUPROF, "record", "-g", "-F", "4000", "-o", path, "--", "sh", "-c", 'timeout 2.25 "$@" || true', "sh",
        workload("deep_stacks"), str(depth), str(10**9))
    print(f"{path}: {summary_of(path)['samples']:,} samples, {megabytes_of(path):.0f} MB")


def fits(view: list[str]) -> bool:
    spent = cost([PMUPROF, *view], "output")
    ratio = spent.megabytes / sum(megabytes_of(word) for word in view if word in (ONE, OTHER))
    holds = ratio <= MOST_TIMES_THE_FILES
    print(f"  {' '.join(view):42} {spent.seconds:5.2f} s {spent.megabytes:4.0f} MB  {ratio:3.1f} times the files, "
          f"writes {megabytes_of('output'):.2f} MB{'' if holds else ': MISSED'}", flush=True)
    return holds


def main() -> int:
    with in_scratch_folder():
        record(ONE, 1000)
        record(OTHER, 999)
        met = [fits(view) for view in VIEWS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
