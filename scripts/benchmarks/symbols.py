#!/usr/bin/env python3
"""`report --sort srcline` on 600,000 samples must take at most twice perf's flat report by symbol."""

import subprocess
import sys

from measuring import PMUPROF, in_scratch_folder, median_costs, require_perf, summary_of, workload

SAMPLES = 600_000
FREQUENCY = 20_000
ROUNDS = 5


def main() -> int:
    require_perf()
    with in_scratch_folder():
        # Some of the time goes to taking samples. The limit then kills the program.
        limit = f"--cpu={SAMPLES * 6 // 5 // FREQUENCY}"
        subprocess.run([PMUPROF, "record", "-q", "-e", "cpu-clock:u", "-F", str(FREQUENCY),
                        "prlimit", limit, workload("containers"), "1000000"], check=False)
        samples = summary_of("perf.data")["samples"]
        ours, theirs = median_costs([[PMUPROF, "report", "--stdio", "--sort", "srcline"],
                                     ["perf", "report", "--stdio", "--sort", "symbol"]], ROUNDS)
    print(f"{samples:,} samples: pmuprof by line {ours.seconds:.2f} s, perf by symbol "
          f"{theirs.seconds:.2f} s: {ours.seconds / theirs.seconds:.2f} times")
    return 0 if samples >= SAMPLES and ours.seconds <= 2 * theirs.seconds else 1


if __name__ == "__main__":
    sys.exit(main())
