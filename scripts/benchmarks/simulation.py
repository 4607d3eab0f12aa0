#!/usr/bin/env python3
"""Simulated counts and speed beside cachegrind and callgrind, and the cost of emulated traces."""

import json
import os
import sys
from pathlib import Path

from measuring import PMUPROF, ROOT, cost, in_scratch_folder, median_costs, run

MOST_DIFFERENCE = 0.01
MOST_VARIATION = 0.001
MOST_SLOWDOWN = 1.5
MOST_TRACE_SECONDS = 3
MOST_MEMORY_GROWTH = 1.5

VALGRIND = ["valgrind", "--trace-children=yes", "--cache-sim=yes", "--branch-sim=yes"]
# Each with whether it has only one thread in each process.
PROGRAMS = {
    "gzip": (["gzip", "-fk", "text"], True),
    "xz, 2 threads": (["xz", "-fk", "-2", "-T2", "--block-size=256K", "text"], False),
    "gcc, cc1 and as": (["gcc", "-O2", "-c", str(ROOT / "examples/example.c")], True),
}


def simulated_instructions(words: list[str]) -> float:
    counts = json.loads(run(PMUPROF, "stat", "--simulate", "--format=json", "-o", "-", *words))
    return float(counts["events"][0]["value"])


def cachegrind_instructions(words: list[str]) -> int:
    run(*VALGRIND, "--tool=cachegrind", *words)
    total = 0
    for path in Path().glob("cachegrind.out.*"):
        total += int(path.read_text().rsplit("summary:", 1)[1].split()[0])
        path.unlink()
    return total


def judge_program(name: str, words: list[str], repeats: bool) -> bool:
    counts = [simulated_instructions(words) for _ in range(3)]
    difference = counts[0] / cachegrind_instructions(words) - 1
    variation = max(counts) / min(counts) - 1
    ours, peer = median_costs([[PMUPROF, "record", "--simulate", "-g", *words],
                               [*VALGRIND, "--tool=callgrind", *words]], 3)
    print(f"{name}: {counts[0]:,.0f} instructions, {difference:+.2%} from cachegrind, varying by "
          f"{variation:.4%}; {ours.seconds:.1f} s against callgrind's {peer.seconds:.1f} s")
    return (abs(difference) <= MOST_DIFFERENCE and (variation <= MOST_VARIATION or not repeats)
            and ours.seconds <= MOST_SLOWDOWN * peer.seconds)


def judge_traces(text: bytes) -> bool:
    costs = []
    for size in (100_000, 1_000_000, 10_000_000):
        Path("part").write_bytes((text * (size // len(text) + 1))[:size])
        recorded = cost([PMUPROF, "trace", "--source=emulate", "gzip", "-9fk", "part"])
        viewed = cost([PMUPROF, "trace", "--view=calls"])
        branches = json.loads(run(PMUPROF, "trace", "--view=edges", "--format=json"))["branches"]
        print(f"trace of gzip -9 on {size:,} bytes: {branches:,} branches, "
              f"{os.path.getsize('perf.data') / 1e6:.0f} MB; recorded and summarized in "
              f"{recorded.seconds:.1f} s and {recorded.megabytes:.0f} MB, calls shown in "
              f"{viewed.seconds:.1f} s and {viewed.megabytes:.0f} MB")
        costs.append((recorded, viewed))
    return costs[0][0].seconds <= MOST_TRACE_SECONDS and all(
        large.megabytes <= MOST_MEMORY_GROWTH * small.megabytes
        for small, large in zip(costs[1], costs[2]))


def main() -> int:
    text = b"".join(path.read_bytes() for path in sorted((ROOT / "core").rglob("*.cpp")))
    with in_scratch_folder():
        Path("text").write_bytes((text * 3)[:2_000_000])
        met = [judge_program(name, *program) for name, program in PROGRAMS.items()]
        met.append(judge_traces(text))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
