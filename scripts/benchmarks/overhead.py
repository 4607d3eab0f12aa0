#!/usr/bin/env python3
"""The CPU time that a recording costs on real programs with every CPU busy, beside perf's."""

# A machine's speed drifts by several percent from one second to the next, which would hide a
# difference of one point between runs that follow each other. So the runs of a round start
# together, each with a copy of the program on every CPU, and the scheduler interleaves them.

import argparse
import math
import os
import random
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measuring import PMUPROF, in_scratch_folder, require_perf, run, summary_of

FEWEST_ROUNDS = 10
WANTED_ERROR = 1.0  # In points.
TIMER_HZ = 4000
OTHER_EVENTS_HZ = 1000
SOURCE = """#include <algorithm>
#include <map>
#include <string>
#include <vector>
std::map<std::string, int> tally(std::vector<std::string> words) {
  std::sort(words.begin(), words.end());
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word + "s"];
  return counts;
}
"""
PROGRAMS = {
    "g++": ["g++", "-O2", "-S", "-o", os.devnull, "tally.cpp"],
    "python3": ["/usr/bin/python3", "-c",
                "import json, re\n"
                "for i in range(100000): re.findall(r'\\d+', json.dumps({'k': sorted(range(i % 50))}))"],
    "xz": ["xz", "-T1", "-1", "-c", "/usr/bin/python3"],
}


class CpuTime(NamedTuple):
    total: float
    program: float


class Comparison(NamedTuple):
    name: str
    our_flags: list[str]
    perfs_flags: list[str]
    allowance: float  # In points.


COMPARISONS = [Comparison("default", [], [], 1), Comparison("-g", ["-g"], ["--call-graph", "dwarf"], 0)]


def perf_for_our_events() -> list[str]:
    run(PMUPROF, "record", "--", "true")
    timer, *others = (line for line in run("perf", "evlist").splitlines() if not line.startswith("#"))
    rates = [(timer, TIMER_HZ), *((event, OTHER_EVENTS_HZ) for event in others)]
    events = []
    for event, rate in rates:
        name, _, modifiers = event.partition(":")
        events.append(f"{name}/freq={rate}/{modifiers}")
    # Without that flag perf sleeps for a second at its end.
    return ["perf", "record", "--no-bpf-event", "-e", ",".join(events)]


def on_every_cpu(program: list[str], times_file: str) -> list[str]:
    copies = "".join(f"taskset -c {cpu} {shlex.join(program)} >/dev/null & jobs+=($!); "
                     for cpu in os.sched_getaffinity(0))
    return ["bash", "-ec", "TIMEFORMAT='%U %S'; "
            f"{{ time {{ {copies} for job in ${{jobs[@]}}; do wait $job; done; }} }} 2>{times_file}"]


def run_together(recorders: list[list[str]], program: list[str]) -> list[CpuTime]:
    """An empty recorder stands for the program alone."""
    children = {}
    for index in random.sample(range(len(recorders)), len(recorders)):
        recorder = [*recorders[index], "-o", f"{index}.data", "--"] if recorders[index] else []
        children[index] = subprocess.Popen([*recorder, *on_every_cpu(program, f"{index}.times")],
                                           stderr=subprocess.DEVNULL)
    times = []
    for index, child in sorted(children.items()):
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode != 0:
            raise RuntimeError(f"{shlex.join([*recorders[index], *program])} failed")
        words = Path(f"{index}.times").read_text().replace(",", ".").split()
        times.append(CpuTime(usage.ru_utime + usage.ru_stime, sum(map(float, words[-2:]))))
    for index, recorder in enumerate(recorders):
        path = Path(f"{index}.data")
        if recorder[:1] == [PMUPROF] and summary_of(str(path))["lost"] > 0:
            raise RuntimeError("pmuprof lost samples, so its cost would read too low")
        path.unlink(missing_ok=True)  # Or it is written back during the next round.
    return times


def describe(times: list[CpuTime], alone: float) -> str:
    total, program = (statistics.fmean(column) for column in zip(*times))
    return f"{total / alone - 1:+6.1%} (itself {(total - program) / alone:5.1%})"


def excess_in_points(alone: list[CpuTime], ours: list[CpuTime], perfs: list[CpuTime]) -> tuple[float, float]:
    """The mean, and the half width of its 95% interval."""
    excess = [100 * (our.total - perf.total) / base.total for base, our, perf in zip(alone, ours, perfs)]
    freedom = len(excess) - 1
    student_t = 1.96 + 2.37 / freedom + 2.82 / freedom**2  # The Cornish-Fisher expansion.
    return statistics.fmean(excess), student_t * statistics.stdev(excess) / math.sqrt(len(excess))


def measure(recorders: list[list[str]], program: list[str], most_rounds: int) -> list[list[CpuTime]]:
    """Each recorder's times. Only the intervals' width ends the rounds, never their result."""
    run_together(recorders, program)  # It fills both recorders' caches.
    columns: list[list[CpuTime]] = [[] for _ in recorders]
    alone, *recorded = columns
    while len(alone) < most_rounds:
        for column, time in zip(columns, run_together(recorders, program)):
            column.append(time)
        if len(alone) >= FEWEST_ROUNDS and all(excess_in_points(alone, ours, perfs)[1] <= WANTED_ERROR
                                               for ours, perfs in zip(recorded[::2], recorded[1::2])):
            break
    return columns


def judge(comparison: Comparison, alone: list[CpuTime], ours: list[CpuTime], perfs: list[CpuTime]) -> bool:
    """A target is met only if the whole 95% interval meets it."""
    base = statistics.fmean(time.total for time in alone)
    mean, error = excess_in_points(alone, ours, perfs)
    met = mean + error <= comparison.allowance
    print(f"  {comparison.name:8} pmuprof {describe(ours, base)}, perf {describe(perfs, base)}; "
          f"difference {mean:+.1f} ± {error:.1f} points{'' if met else ': MISSED'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=1, help="runs of the program in each recording")
    parser.add_argument("--most-rounds", type=int, default=100)
    options = parser.parse_args()
    require_perf()
    met = []
    with in_scratch_folder():
        Path("tally.cpp").write_text(SOURCE)
        perf = perf_for_our_events()
        recorders: list[list[str]] = [[]]
        for comparison in COMPARISONS:
            recorders += [[PMUPROF, "record", *comparison.our_flags], [*perf, *comparison.perfs_flags]]
        for name, program in PROGRAMS.items():
            repeated = ["sh", "-ec", f"{shlex.join(program)}; " * options.repeat]
            alone, *recorded = measure(recorders, repeated, options.most_rounds)
            print(f"{name}: {statistics.fmean(time.total for time in alone):.1f} s of CPU time alone, "
                  f"{len(alone)} rounds")
            met += [judge(comparison, alone, ours, perfs)
                    for comparison, ours, perfs in zip(COMPARISONS, recorded[::2], recorded[1::2])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
