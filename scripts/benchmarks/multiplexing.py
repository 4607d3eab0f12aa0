#!/usr/bin/env python3
"""Whether stat's intervals hold the truth with 18 events on the emulated PMU's 6 counters."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

SEEDS = range(101, 121)
BURSTS = 12
EVENTS = ",".join(["instructions:u"] * 18)
GUEST_PROGRAMS = ["build-arm64/pmuprof", "build-arm64/workloads/bursts"]

LEAST_COVERAGE = 0.9
MOST_MEAN_ERROR = 0.06
MOST_HALF_WIDTH = 0.2
MOST_EXACT_ERROR = 0.001


@dataclass(frozen=True)
class Estimate:
    """A count and its interval, as multiples of the truth."""

    value: float | None
    low: float | None
    high: float | None

    def holds_truth(self) -> bool:
        return self.low is not None and self.high is not None and self.low <= 1 <= self.high


def guest_commands() -> list[str]:
    def stat(name: str, seed: int, flags: str) -> str:
        return f"pmuprof stat --format json -o {name}-{seed}.json {flags} bursts {BURSTS} {seed}"

    return [
        *(stat("shared", seed, f"-e {EVENTS}") for seed in SEEDS),
        *(stat("truth", seed, "-e instructions:u") for seed in SEEDS),
        stat("exact", SEEDS[0], f"-q --exact -e {EVENTS}"),
    ]


def run_guests(folder: Path) -> None:
    """Shares the commands among one emulated machine for each core; each keeps its own time."""
    commands = guest_commands()
    machines = min(len(os.sched_getaffinity(0)), len(SEEDS))
    guests = []
    for machine in range(machines):
        script = folder / f"script-{machine}"
        script.write_text("\n".join(["set -e", *commands[machine::machines], ""]))
        words = ["scripts/pmu-lab", "--out", str(folder), str(script), *GUEST_PROGRAMS]
        guests.append(subprocess.Popen(words, env={**os.environ, "PMU_LAB_SECONDS": "3600"}))
    if any([guest.wait() for guest in guests]):
        sys.exit("multiplexing: an emulated machine failed")


def read_estimates(folder: Path, name: str, seed: int) -> list[Estimate]:
    truth = json.loads((folder / f"truth-{seed}.json").read_text())["events"][0]["value"]
    events = json.loads((folder / f"{name}-{seed}.json").read_text())["events"]
    keys = ("value", "low", "high")
    return [
        Estimate(*(None if event[key] is None else event[key] / truth for key in keys))
        for event in events
    ]


def judge(folder: Path) -> bool:
    shared = [each for seed in SEEDS for each in read_estimates(folder, "shared", seed)]
    held = sum(each.holds_truth() for each in shared)
    errors = [abs(each.value - 1) for each in shared if each.value is not None]
    error = statistics.mean(errors)
    half_width = statistics.median(
        (each.high - each.low) / 2
        for each in shared
        if each.low is not None and each.high is not None
    )
    exact_error = max(
        abs((each.value or 0) - 1) for each in read_estimates(folder, "exact", SEEDS[0])
    )
    print(f"intervals that hold the truth: {held} of {len(shared)} ({held / len(shared):.1%})")
    print(f"error of the scaled counts: mean {error:.4%}, worst {max(errors):.4%}")
    print(f"median half-width: {half_width:.1%}")
    print(f"worst error with --exact: {exact_error:.5%}")
    return (
        held >= LEAST_COVERAGE * len(shared)
        and error <= MOST_MEAN_ERROR
        and half_width <= MOST_HALF_WIDTH
        and exact_error <= MOST_EXACT_ERROR
    )


def main() -> int:
    subprocess.run(["scripts/build", "--arm64"], stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory() as folder:
        run_guests(Path(folder))
        return 0 if judge(Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
