#!/usr/bin/env python3
"""The time of `pmuprof stat true`, which must be no more than that of `perf stat true`."""

import shutil
import statistics
import subprocess
import sys
import time

ROUNDS = 200


def milliseconds(program: str) -> float:
    start = time.perf_counter()
    subprocess.run([program, "stat", "true"], stderr=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - start)


def main() -> int:
    perf = shutil.which("perf")
    if perf is None:
        print("perf is not installed; run scripts/setup test", file=sys.stderr)
        return 1
    # They take turns, so that the machine's load falls on both alike.
    rounds = [(milliseconds("build/pmuprof"), milliseconds(perf)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds))
    print(f"median of {ROUNDS} runs: pmuprof {ours:.1f} ms, perf {theirs:.1f} ms")
    return 0 if ours <= theirs else 1


if __name__ == "__main__":
    sys.exit(main())
