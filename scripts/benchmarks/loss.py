#!/usr/bin/env python3
"""Whether recordings lose samples at 20 kHz on every CPU, or beside 200 busy threads."""

import os
import shutil
import sys

from measuring import PMUPROF, in_scratch_folder, run, summary_of, workload
from stacks import whole_percent

RUNS = 10
NOBODY_ID = 65534
NOBODY = ["setpriv", f"--reuid={NOBODY_ID}", f"--regid={NOBODY_ID}", "--clear-groups"]
EVERY_CPU = ["sh", "-c", "./containers 30 & " * len(os.sched_getaffinity(0)) + "wait"]
CROWD = ["./busy_threads", "200", "20"]


def record(user: list[str], flags: list[str], command: list[str]) -> tuple[int, int]:
    """How many samples were kept and lost."""
    if os.path.exists("perf.data"):
        os.unlink("perf.data")  # It may be another user's.
    run(*user, "./pmuprof", "record", *flags, "--", *command)
    summary = summary_of("perf.data")
    return summary["samples"], summary["lost"]


def check_stacks(name: str, user: list[str], flags: list[str], command: list[str], most_lost: float) -> bool:
    """`most_lost` is a percentage, and holds for each run."""
    samples, losses, wholes = 0, [], []
    for _ in range(RUNS):
        kept, lost = record(user, ["-g", *flags], command)
        samples += kept
        losses.append(100 * lost / (kept + lost))
        wholes.append(whole_percent("perf.data"))
    met = max(losses) <= most_lost and min(wholes) >= 99
    print(f"{name}: {samples // RUNS:,} samples a run; {sum(loss > 0 for loss in losses)} of {RUNS} runs lost any, "
          f"at most {max(losses):.2f}%; at least {min(wholes):.2f}% of stacks whole{'' if met else ': MISSED'}",
          flush=True)
    return met


def loses_nothing(flags: list[str]) -> bool:
    kept, lost = record([], flags, EVERY_CPU)
    print(f"{' '.join(flags)}: {kept:,} samples, {lost} lost{': MISSED' if lost else ''}", flush=True)
    return lost == 0


def main() -> int:
    users: dict[str, list[str]] = {"ordinary user": []}
    if os.geteuid() == 0:
        users = {"root": [], "ordinary user": NOBODY}
    with in_scratch_folder():
        # Another user may not be able to reach the build.
        if os.geteuid() == 0:
            os.chown(".", NOBODY_ID, NOBODY_ID)
        for program in (PMUPROF, workload("containers"), workload("busy_threads")):
            shutil.copy(program, ".")
        met = [loses_nothing(["-F", "20000"]), loses_nothing(["-F", "20000", "--call-graph", "fp"])]
        for name, user in users.items():
            met.append(check_stacks(f"-g -F 20000, {name}", user, ["-F", "20000"], EVERY_CPU, 0))
            met.append(check_stacks(f"-g, 200 busy threads, {name}", user, [], CROWD, 1))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
