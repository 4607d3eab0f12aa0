#!/usr/bin/env python3
"""How close the timer-led weights of page faults come to the truth, beside plain deltas and perf."""

import json
import statistics
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from accuracy import faults_by, real_programs, score
from measuring import PMUPROF, in_scratch_folder, require_perf, run, workload

Rows = list[dict[str, Any]]


class Bench:
    file = "perf.data"

    def record(self, *words: str) -> str:
        return run(PMUPROF, "record", "--all-user", "--weight=page-faults", "-o", self.file, *words)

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
            run(PMUPROF, "record", "--all-user", "-o", self.file, "-F", frequency,
                workload("phases"), "500", "3")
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
        """Their functions are too brief for a timer, and the report has to say so."""
        met = True
        for name, command in real_programs().items():
            truth = faults_by(PMUPROF, "--", *command)
            read = faults_by(PMUPROF, "--weight=page-faults", "--", *command)
            distance = score(read, truth).distance
            print(f"{name:9} is {distance:.2f} from the default; its ± is: {read['error_kind']}")
            met = met and (distance <= 0.1 or read["error_kind"] == "noise")
        return met


def field(rows: Rows, symbol: str, name: str = "percent") -> float:
    return float(sum(row[name] for row in rows if row["symbol"] == symbol))


def main() -> int:
    require_perf()
    with in_scratch_folder():
        bench = Bench()
        parts: list[Callable[[], bool]] = [bench.phases, bench.locking, bench.uneven, bench.equal,
                                           bench.short_threads, bench.real_programs]
        missed = [part.__name__ for part in parts
                  if part.__name__ in (sys.argv[1:] or [part.__name__]) and not part()]
    if missed:
        print("missed:", ", ".join(missed))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
