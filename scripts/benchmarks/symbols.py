#!/usr/bin/env python3
"""`report --sort srcline` on 600,000 samples must take at most twice perf's flat report by symbol."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time

SAMPLES = 600_000
FREQUENCY = 40_000
ROUNDS = 5
DATA = "build/symbols.data"
OURS = ["build/pmuprof", "report", "--stdio", "-i", DATA, "--sort", "srcline"]


def sample_count() -> int:
    if not os.path.exists(DATA):
        return 0
    words = ["build/pmuprof", "report", "-i", DATA, "--format", "json", "--sort", "comm"]
    return int(json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["samples"])


def record(cpu_seconds: int) -> None:
    sampler = ["build/pmuprof", "record", "-q", "-e", "cpu-clock:u", "-F", str(FREQUENCY)]
    program = ["prlimit", f"--cpu={cpu_seconds}", "build/workloads/containers", "1000000"]
    subprocess.run([*sampler, "-o", DATA, *program], check=False)  # The limit kills it.


def timed(words: list[str]) -> tuple[float, float]:
    """Elapsed and CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    elapsed = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    perf = shutil.which("perf")
    if perf is None:
        print("perf is not installed; run scripts/setup test", file=sys.stderr)
        return 1
    is_stale = os.path.exists(DATA) and os.path.getmtime(DATA) < os.path.getmtime(
        "build/workloads/containers"
    )
    if is_stale or sample_count() < SAMPLES:
        # At this rate much of the time goes to taking samples.
        record(2 * SAMPLES // FREQUENCY)
    samples = sample_count()
    theirs = [perf, "report", "--stdio", "-i", DATA, "--sort", "symbol"]
    # They take turns, so that the machine's load falls on both alike.
    rounds = [timed(OURS) + timed(theirs) for _ in range(ROUNDS)]
    our_time, our_cpu, their_time, their_cpu = (statistics.median(each) for each in zip(*rounds))
    print(f"{samples:,} samples, median of {ROUNDS} runs")
    print(f"pmuprof by line: {our_time:.2f} s, {our_cpu:.2f} s of CPU")
    print(f"perf by symbol:  {their_time:.2f} s, {their_cpu:.2f} s of CPU")
    print(f"ratio: {our_time / their_time:.2f}, of CPU {our_cpu / their_cpu:.2f}")
    return 0 if samples >= SAMPLES and our_time <= 2 * their_time else 1


if __name__ == "__main__":
    sys.exit(main())
