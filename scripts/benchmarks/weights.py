#!/usr/bin/env python3
"""How close the weights of page faults come to the truth, beside plain deltas and perf."""

import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import PMUPROF, require_perf, run, workload

Rows = list[dict[str, Any]]
PYTHON_JOB = """
import json, re
for _ in range(3):
    table = {str(i): [i, str(i) * 3] for i in range(150000)}
    text = json.dumps(table)
    words = sorted(re.findall(r"[0-9]{4,}", text))
    json.loads(text)
"""


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.file = str(scratch / "perf.data")

    def record(self, *words: str) -> str:
        return run(PMUPROF, "record", "--all-user", "-o", self.file, *words)

    def rows(self, attribution: str = "auto", weight: str = "page-faults") -> Rows:
        text = run(PMUPROF, "report", "-i", self.file, "--format=json", "--sort=dso,symbol",
                   f"--weight={weight}", f"--attribution={attribution}")
        rows: Rows = json.loads(text)["rows"]
        return rows

    def perf_share(self, symbol: str, command: list[str]) -> float:
        run("perf", "record", "-o", self.file, "-e", "{cpu-clock,page-faults}:Su", *command)
        faults: Counter[str] = Counter()
        for line in run("perf", "script", "-i", self.file, "-F", "event,period,ip,sym").splitlines():
            if "page-faults" in line:
                faults[line.split()[-1]] += int(line.split()[0])
        return 100 * faults[symbol] / faults.total()

    def phases(self) -> bool:
        print("turn, µs   auto, 1 thread   auto, 2 threads   auto with -g   perf   (load_data's share)")
        shares = []
        for turn in (50000, 5000, 1000, 500, 250, 125):
            command = [workload("phases"), str(turn), "3"]
            for words in (command, [*command, "2"], ["-g", *command]):
                self.record(*words)
                shares.append(field(self.rows(), "load_data"))
            theirs = self.perf_share("load_data", command)
            print(f"{turn:8} {shares[-3]:15.1f}% {shares[-2]:16.1f}% {shares[-1]:13.1f}% {theirs:5.1f}%")
        return min(shares) >= 93

    def locking(self) -> bool:
        def time_share(frequency: str) -> float:
            self.record("-F", frequency, workload("phases"), "500", "3")
            return field(self.rows(), "load_data", "time_percent")

        reference = time_share("7919")
        shares = [time_share("1000") for _ in range(10)]
        print(f"time share: {reference:.1f}% at 7919 Hz, {min(shares):.1f}-{max(shares):.1f}% at 1000 Hz")
        return all(abs(share - reference) <= 8 for share in shares)

    def turns(self, mode: str, runs: int) -> tuple[list[float], list[float]]:
        """How far each row of each run is off, and its stated error. Every other run has stacks."""
        offs, errors, plain_offs = [], [], []
        for seed in range(runs):
            printed = self.record(*["-g"] * (seed % 2), workload("turns"), mode, "3", str(seed))
            truth = Counter({line.split()[0]: int(line.split()[1]) for line in printed.splitlines()})
            rows, plain = self.rows(), self.rows("delta")
            for name, faults in truth.items():
                offs.append(abs(field(rows, name) - 100 * faults / truth.total()))
                plain_offs.append(abs(field(plain, name) - 100 * faults / truth.total()))
                errors.append(field(rows, name, "error"))
        print(f"{mode} turns: worst share off by {max(offs):.1f} points (delta: {max(plain_offs):.1f})")
        return offs, errors

    def uneven(self) -> bool:
        offs, errors = self.turns("uneven", 20)
        held = sum(off <= error for off, error in zip(offs, errors)) / len(offs)
        median = statistics.median(errors)
        print(f"{held:.0%} of {len(offs)} stated errors hold the truth; their median is {median:.1f} points")
        return max(offs) <= 5 and held >= 0.88 and median <= 5

    def equal(self) -> bool:
        return max(self.turns("equal", 4)[0]) <= 5

    def short_threads(self) -> bool:
        command = [workload("lifecycle"), "short-threads", "600", "2000"]

        def samples(*recorder: str) -> float:
            run(*recorder, "record", "-o", self.file, *command)
            return field(self.rows(weight="cpu-clock"), "second_spin", "samples")

        ours = [samples(PMUPROF) for _ in range(3)]
        theirs = samples("perf", "--no-pager")
        print(f"2,000 threads of 0.6 ms: at least {min(ours):.0f} samples; perf has {theirs:.0f}")
        return min(ours) >= 0.8 * theirs

    def real_programs(self) -> bool:
        archive = self.scratch / "headers.tar"
        run("tar", "-cf", str(archive), "-C", "/usr/include", "c++")
        programs = {
            "g++": ["g++", "-O1", "-S", "-o", "/dev/null", "tests/workloads/containers.cpp"],
            "python3": ["/usr/bin/python3", "-c", PYTHON_JOB],
            "xz": ["xz", "-T2", "-3", "-kf", str(archive)],
        }
        print("distance from a period-1 recording   self: auto  delta   inclusive: auto  delta")
        met = True
        for name, command in programs.items():
            self.record("-g", "-m", "256M", "-e", "page-faults", "-c", "1", *command)
            truth = self.rows()
            missed = sum(row["percent"] for row in truth if row.get("unattributed"))
            if missed > 1:
                print(f"{name}: the period-1 recording lost {missed:.0f}% of the faults")
                met = False
            distances = []
            for _ in range(5):
                self.record("-g", *command)
                estimates = self.rows(), self.rows("delta")
                distances.append([distance(rows, truth, column)
                                  for column in ("percent", "children_percent") for rows in estimates])
            means = [statistics.mean(column) for column in zip(*distances)]
            print(f"{name:36} {means[0]:10.3f} {means[1]:6.3f} {means[2]:17.3f} {means[3]:6.3f}")
            met = met and means[0] <= means[1] + 0.02 and means[2] <= means[3] + 0.02
        return met


def field(rows: Rows, symbol: str, name: str = "percent") -> float:
    return float(sum(row[name] for row in rows if row["symbol"] == symbol))


def distance(rows: Rows, truth: Rows, column: str) -> float:
    """The total variation distance, with each side's column scaled to sum to 1."""
    difference: dict[tuple[str, str], float] = {}
    for side, sign in ((rows, 1), (truth, -1)):
        total = sum(row[column] for row in side)
        for row in side:
            key = row["dso"], row.get("label") or row["symbol"]
            difference[key] = difference.get(key, 0) + sign * row[column] / total
    return sum(abs(part) for part in difference.values()) / 2


def main() -> int:
    require_perf()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        parts: list[Callable[[], bool]] = [bench.phases, bench.locking, bench.uneven, bench.equal,
                                           bench.short_threads, bench.real_programs]
        missed = [part.__name__ for part in parts
                  if part.__name__ in (sys.argv[1:] or [part.__name__]) and not part()]
    if missed:
        print("missed:", ", ".join(missed))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
