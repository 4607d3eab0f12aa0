#!/usr/bin/env python3
"""How much recording slows a program beside perf, and whether 20 kHz on every core loses samples."""

import math
import os
import statistics
import sys
from pathlib import Path

from measuring import PMUPROF, in_scratch_folder, require_perf, run, summary_of, workload

CORES = len(os.sched_getaffinity(0))
ROUNDS = 41
STUDENT_T_95 = 2.021  # For ROUNDS - 1 degrees of freedom.
METHODS = [["-F", "4000"],
           ["-F", "20000", "--call-graph", "fp"],
           ["-F", "4000", "--call-graph", "dwarf,8192"]]


def copies_of_containers(copies: int, rounds: int) -> list[str]:
    """They time themselves, which leaves out a recorder's start and end."""
    work = f"{workload('containers')} {rounds} & " * copies
    return ["bash", "-c", f"TIMEFORMAT=%R; {{ time {{ {work} wait; }} }} 2>seconds"]


def seconds_under(recorder: list[str], copies: int) -> float:
    run(*recorder, *copies_of_containers(copies, 5))
    Path("perf.data").unlink(missing_ok=True)  # Or it is written back during the next run.
    return float(Path("seconds").read_text().replace(",", "."))


def slows_no_more_than_perf(method: list[str], copies: int) -> bool:
    words = ["-e", "cpu-clock", *method, "--"]
    # Without that flag perf waits a second at its end, which the program does not feel.
    recorders: list[list[str]] = [[], [PMUPROF, "record", *words], ["perf", "record", "--no-bpf-event", *words]]
    rounds = [[seconds_under(each, copies) for each in recorders] for _ in range(ROUNDS)]
    alone, ours, theirs = (statistics.fmean(times) for times in zip(*rounds))
    excess = [100 * (with_ours - with_perf) / alone for _, with_ours, with_perf in rounds]
    mean, error = statistics.mean(excess), STUDENT_T_95 * statistics.stdev(excess) / math.sqrt(ROUNDS)
    print(f"{' '.join(method):33} {copies} busy: {ours / alone - 1:+6.1%}, perf {theirs / alone - 1:+6.1%}; "
          f"difference {mean:+.1f} ± {error:.1f} points{'' if mean <= error else ': MISSED'}", flush=True)
    return mean <= error


def loses_nothing(flags: list[str]) -> bool:
    run(PMUPROF, "record", "-F", "20000", *flags, "--", *copies_of_containers(CORES, 100))
    summary = summary_of("perf.data")
    print(f"{' '.join(['-F 20000', *flags]):33} {CORES} busy: {summary['samples']:,} samples, "
          f"{summary['lost']} lost", flush=True)
    return bool(summary["lost"] == 0)


def main() -> int:
    require_perf()
    with in_scratch_folder():
        met = [loses_nothing(flags.split()) for flags in ("", "--call-graph fp", "--call-graph dwarf,8192")]
        loses_nothing(["-g"])  # It has no target: the kernel then writes 650 MB a second on each core.
        met += [slows_no_more_than_perf(method, copies)
                for method in METHODS for copies in sorted({1, CORES})]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
