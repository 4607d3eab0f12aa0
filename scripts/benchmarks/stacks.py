#!/usr/bin/env python3
"""How many -g stacks are whole, and the size and speed beside perf's DWARF recordings."""

import os
import re
import sys

from measuring import (PMUPROF, in_scratch_folder, median_costs, require_perf, run, summary_of,
                       workload)

CONTAINERS = [workload("containers"), "100"]
PYTHON = ["/usr/bin/python3", "-c",
          "import json, re\n"
          "for i in range(60000): re.findall(r'\\d+', json.dumps({'k': sorted(range(i % 50))}))"]
XZ = ["xz", "-T1", "-c", "/usr/bin/python3"]
# Debian's programs are stripped of `main`.
ROOTS = re.compile(r";(main|__libc_start_main|start_thread)[; ]")


def whole_percent(path: str) -> float:
    lines = run(PMUPROF, "report", "-i", path, "--format", "folded").splitlines()
    weights = [(float(line.rsplit(" ", 1)[1]), bool(ROOTS.search(line))) for line in lines]
    return 100 * sum(weight for weight, whole in weights if whole) / sum(w for w, _ in weights)


def check_stacks(name: str, command: list[str], target: float) -> bool:
    path = f"{name}.data"
    run(PMUPROF, "record", "-g", "-o", path, "--", *command)
    summary, whole = summary_of(path), whole_percent(path)
    print(f"{name}: {whole:.2f}% of {summary['samples']} stacks are whole, {summary['lost']} lost")
    return whole >= target and summary["lost"] == 0


def compare_with_perf() -> bool:
    run("perf", "record", "--call-graph", "dwarf", "-o", "dwarf.data", "--", *CONTAINERS)
    ours, theirs = (os.path.getsize(path) / summary_of(path)["samples"]
                    for path in ("containers.data", "dwarf.data"))
    print(f"bytes a sample: {ours:.0f}, perf {theirs:.0f}: {theirs / ours:.0f} times", flush=True)
    report, perf = median_costs([[program, "report", "--stdio", "-i", "dwarf.data"]
                                 for program in (PMUPROF, "perf")], 3)
    print(f"report of perf's file: {report.seconds:.2f} s, {report.megabytes:.0f} MB; perf "
          f"{perf.seconds:.1f} s, {perf.megabytes:.0f} MB: {perf.seconds / report.seconds:.0f} times")
    return bool(theirs >= 20 * ours) and perf.seconds >= 20 * report.seconds and report.megabytes < 150


def main() -> int:
    require_perf()
    with in_scratch_folder():
        met = [check_stacks("containers", CONTAINERS, 99), check_stacks("python3", PYTHON, 95),
               check_stacks("xz", XZ, 95), compare_with_perf()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
