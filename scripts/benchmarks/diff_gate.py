#!/usr/bin/env python3
"""How often diff --fail-above 5 fails equal commands, and catches a regression of 25%."""

import os
import random
import subprocess
import sys
from collections import Counter

from measuring import PMUPROF, in_scratch_folder, run, workload

COMPARISONS = 40
RUNS = 8
STEPS = {"before": 16_000, "equal": 16_000, "slower": 20_000}

MOST_FALSE_ALARMS = 1
FEWEST_CAUGHT = 38
PASS, FAIL, TOO_NOISY = 0, 3, 4


def record_in_turns(order: random.Random) -> None:
    for turn in range(RUNS):
        for name in order.sample(list(STEPS), len(STEPS)):
            run(PMUPROF, "record", "-e", "cpu-clock", "-F", "10000", "-o", f"{name}.{turn}", "--",
                workload("steps"), str(STEPS[name]))


def gate(name: str, runs: int) -> int:
    before, after = ([f"{side}.{turn}" for turn in range(runs)] for side in ("before", name))
    words = [PMUPROF, "diff", "--fail-above", "5", "--before", *before, "--after", *after]
    done = subprocess.run(words, capture_output=True, check=False, errors="replace")
    if done.returncode not in (PASS, FAIL, TOO_NOISY):
        raise RuntimeError(f"diff failed:\n{done.stderr}")
    return done.returncode


def main() -> int:
    outcomes: dict[tuple[int, str], Counter[int]] = {
        (runs, name): Counter() for runs in (RUNS, 1) for name in ("equal", "slower")
    }
    order = random.Random(1)
    with in_scratch_folder():
        for _ in range(COMPARISONS):
            record_in_turns(order)
            for (runs, name), counts in outcomes.items():
                counts[gate(name, runs)] += 1
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs")
    for (runs, name), counts in outcomes.items():
        print(f"{runs} a side, {name}: {counts[FAIL]} fail, {counts[TOO_NOISY]} too noisy, "
              f"{counts[PASS]} pass")
    met = (outcomes[RUNS, "equal"][FAIL] <= MOST_FALSE_ALARMS
           and outcomes[RUNS, "slower"][FAIL] >= FEWEST_CAUGHT)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
