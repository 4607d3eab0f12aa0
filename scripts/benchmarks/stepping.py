#!/usr/bin/env python3
"""A step trace must be 3 times faster than a naive single-stepper, and trace `walk` within 3 s."""

import statistics
import subprocess
import sys
import time

ROUNDS = 3
STEP = ["build/pmuprof", "trace", "--source", "step", "-o", "build/stepping.data"]
NAIVE = ["build/workloads/naive_stepper", "/dev/null"]
PROGRAMS = [["build/workloads/sorts"]]


def seconds(words: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> int:
    walk = [*STEP, "--function", "walk", "build/workloads/branches", "1001"]
    walk_time = statistics.median(seconds(walk) for _ in range(ROUNDS))
    print(f"--function walk of branches 1001: {walk_time:.2f} s")
    passed = walk_time < 3
    for program in PROGRAMS:
        # They take turns, so that the machine's load falls on both alike.
        rounds = [(seconds(STEP + program), seconds(NAIVE + program)) for _ in range(ROUNDS)]
        ours, naive = (statistics.median(times) for times in zip(*rounds))
        print(f"{' '.join(program)}: {ours:.2f} s, naive {naive:.2f} s, {naive / ours:.1f} times")
        passed = passed and naive >= 3 * ours
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
