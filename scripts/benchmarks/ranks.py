#!/usr/bin/env python3
"""The memory and time of one report over 100 and over 1,000 rank files."""

import json
import os
import sys

from measuring import PMUPROF, cost, in_scratch_folder, run, workload

FEW = 100
MANY = 1000
# Some growth is due: more files sample more of the program's rare stacks.
MOST_GROWTH = 1.5


def record_ranks() -> list[str]:
    """One after another, each in a process of its own, with the variables that mpirun sets."""
    for rank in range(MANY):
        run("env", f"OMPI_COMM_WORLD_RANK={rank}", f"OMPI_COMM_WORLD_SIZE={MANY}",
            PMUPROF, "record", "-g", "-F", "10000", "--", workload("containers"), "1")
    return [f"perf.data.{rank}" for rank in range(MANY)]


def main() -> int:
    with in_scratch_folder():
        files = record_ranks()
        # All are measured before any output is read, since a child inherits this script's memory.
        costs = {count: cost([PMUPROF, "report", "--format=json", *files[:count]], f"{count}.json")
                 for count in (FEW, MANY)}
        apart = cost([PMUPROF, "report", "--sort=rank", *files])
        for count, (seconds, megabytes) in costs.items():
            with open(f"{count}.json", encoding="utf-8") as output:
                report = json.load(output)
            if report["ranks"]["count"] != count:
                sys.exit(f"the report of {count} files has {report['ranks']['count']} ranks")
            size = sum(map(os.path.getsize, files[:count])) / 1e6
            print(f"{count:5,} files, {size:4.0f} MB, {report['samples']:9,} samples: "
                  f"{megabytes:.0f} MB, {seconds:.1f} s")
    print(f"{MANY:5,} files with --sort rank: {apart.megabytes:.0f} MB, {apart.seconds:.1f} s")
    return 0 if costs[MANY].megabytes <= MOST_GROWTH * costs[FEW].megabytes else 1


if __name__ == "__main__":
    sys.exit(main())
