#!/usr/bin/env python3
"""How often `stat --compare --fail-above 5` is wrong on a busy machine."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from measuring import PMUPROF, workload

COMPARISONS = 40
WORK = 10_000
# Equal commands can use up all of the default budget, which would take this 40 minutes.
BRIEFLY = ("--budget", "3")
PASS, FAIL, TOO_NOISY = 0, 3, 4


class Verdict(NamedTuple):
    status: int
    runs: int
    change: float
    milliseconds: float


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    """Adds a spinning process for each CPU that other work leaves idle."""
    idle = len(os.sched_getaffinity(0)) - int(os.getloadavg()[0])
    spinners = [subprocess.Popen([workload("fixed_work"), str(10**9)]) for _ in range(idle)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def compare(factor: float, *options: str) -> Verdict:
    commands = [f"'{workload('fixed_work')}' {round(work)}" for work in (WORK, WORK * factor)]
    done = subprocess.run([PMUPROF, "stat", "--format=json", "-o", "-", "--fail-above", "5",
                           *options, "--compare", *commands],
                          capture_output=True, check=False, text=True)
    if done.returncode not in (PASS, FAIL, TOO_NOISY):
        raise RuntimeError(f"stat failed:\n{done.stderr}")
    result = json.loads(done.stdout)
    return Verdict(done.returncode, result["runs"], result["gate"]["change_percent"],
                   result["elapsed_ns"] / 1e6)


def failures(name: str, verdicts: list[Verdict]) -> int:
    statuses = [verdict.status for verdict in verdicts]
    print(f"{name}: {statuses.count(FAIL)} fail, {statuses.count(TOO_NOISY)} too noisy, "
          f"{statuses.count(PASS)} pass; medians: "
          f"{statistics.median(verdict.runs for verdict in verdicts):.0f} runs, "
          f"{statistics.median(verdict.change for verdict in verdicts):+.1f}%, "
          f"A {statistics.median(verdict.milliseconds for verdict in verdicts):.1f} ms")
    return statuses.count(FAIL)


def main() -> int:
    with busy_machine():
        pairs = [(compare(1, *BRIEFLY), compare(1.25)) for _ in range(COMPARISONS)]
        print(f"load average {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} CPUs")
    false_alarms = failures("equal commands", [pair[0] for pair in pairs])
    caught = failures("25% more work", [pair[1] for pair in pairs])
    return 0 if false_alarms <= 1 and caught >= COMPARISONS - 2 else 1


if __name__ == "__main__":
    sys.exit(main())
