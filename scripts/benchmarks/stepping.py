#!/usr/bin/env python3
"""A step trace must be 3 times faster than a naive single-stepper, and trace `walk` within 3 s."""

import os
import sys

from measuring import PMUPROF, in_scratch_folder, median_costs, workload

ROUNDS = 3
STEP = [PMUPROF, "trace", "--source", "step"]
NAIVE = [workload("naive_stepper"), os.devnull]


def main() -> int:
    with in_scratch_folder():
        [walk] = median_costs([[*STEP, "--function", "walk", workload("branches"), "1001"]], ROUNDS)
        ours, naive = median_costs([[*STEP, workload("sorts")], [*NAIVE, workload("sorts")]], ROUNDS)
    print(f"--function walk of branches 1001: {walk.seconds:.2f} s")
    print(f"sorts: {ours.seconds:.2f} s, naive {naive.seconds:.2f} s, "
          f"{naive.seconds / ours.seconds:.1f} times")
    return 0 if walk.seconds < 3 and naive.seconds >= 3 * ours.seconds else 1


if __name__ == "__main__":
    sys.exit(main())
