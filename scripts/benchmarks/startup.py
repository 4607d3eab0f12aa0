#!/usr/bin/env python3
"""The time of `pmuprof stat true`, which must be no more than that of `perf stat true`."""

import sys

from measuring import PMUPROF, median_costs, require_perf

ROUNDS = 200


def main() -> int:
    require_perf()
    ours, theirs = median_costs([[PMUPROF, "stat", "true"], ["perf", "stat", "true"]], ROUNDS)
    print(f"median of {ROUNDS} runs: pmuprof {1000 * ours.seconds:.1f} ms, "
          f"perf {1000 * theirs.seconds:.1f} ms")
    return 0 if ours.seconds <= theirs.seconds else 1


if __name__ == "__main__":
    sys.exit(main())
