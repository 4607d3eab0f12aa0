#!/usr/bin/env python3
"""How close the default recording of real programs comes to one of every page fault, beside perf."""

import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from measuring import PMUPROF, ROOT, in_scratch_folder, require_perf, run
from postgres import Postgres

RUNS = 3
QUICK_START = ["--no-bpf-event", "--no-buildid-cache"]
EVERY_FAULT = ["-m", "256M", "-e", "page-faults", "-c", "1", "--"]
PYTHON_JOB = """
import json, re
for _ in range(3):
    table = {str(i): [i, str(i) * 3] for i in range(150000)}
    text = json.dumps(table)
    words = sorted(re.findall(r"[0-9]{4,}", text))
    json.loads(text)
"""
PERL_JOB = 'my %h; $h{$_} = [$_, "x" x ($_ % 50)] for 1..400000; print scalar(my @k = sort keys %h)'
NODE_JOB = """
const table = new Map();
for (let i = 0; i < 400000; i++) table.set('k' + i, {i, text: String(i).repeat(3)});
JSON.parse(JSON.stringify([...table.values()]));
"""
SHELL_JOB = "for i in $(seq 400); do date | tr a b; done"

Report = dict[str, Any]
Shares = dict[tuple[str, str], float]


class Score(NamedTuple):
    distance: float
    held: int
    intervals: int


def postgres_job() -> list[str]:
    """A server with a client that keeps it busy."""
    server = Postgres()
    run(*server.script(f"initdb; {server.START}; pgbench -i -s 10 postgres; pg_ctl stop"))
    return server.script(f"{server.START}; pgbench -n -S -c 4 -t 10000 --random-seed=1 postgres; pg_ctl stop")


def real_programs() -> dict[str, list[str]]:
    draw = random.Random(1)
    Path("lines").write_text("".join(f"{draw.random()} {i}\n" for i in range(1500000)))
    return {
        "g++": ["g++", "-O1", "-S", "-o", "/dev/null", str(ROOT / "tests/workloads/containers.cpp")],
        "python3": ["/usr/bin/python3", "-c", PYTHON_JOB],
        "perl": ["perl", "-e", PERL_JOB],
        "node": ["node", "-e", NODE_JOB],
        "sort": ["sort", "-o", "/dev/null", "lines"],
        "shell": ["sh", "-c", SHELL_JOB],
        "postgres": postgres_job(),
    }


def faults_in(path: str, *flags: str, keys: str = "dso,symbol") -> Report:
    report: Report = json.loads(run(PMUPROF, "report", path, "--format=json", f"--sort={keys}",
                                    "--weight=page-faults", *flags))
    return report


def faults_by(recorder: str, *words: str) -> Report:
    run(recorder, "record", "-o", "perf.data", *QUICK_START * (recorder == "perf"), *words)
    return faults_in("perf.data")


def score_in_one_run(command: list[str], flags: list[str]) -> Score:
    """Against every fault of the very run that was sampled, which is all that an interval promises."""
    # On Linux 6.18 perf crashes if another recorder of its tasks asks for build ids and it does not.
    run("perf", "record", "-o", "truth.data", "--buildid-mmap", *QUICK_START, *EVERY_FAULT,
        PMUPROF, "record", *flags, "--", *command)
    names = {row["comm"] for row in faults_in("truth.data", keys="comm")["rows"]}
    profiled = ",".join(name for name in names if not name.startswith(("pmuprof", "perf-exec")))
    return score(faults_in("perf.data"), faults_in("truth.data", "--comms", profiled))


def by_function(report: Report, column: str) -> Shares:
    """Generated code is in a map that is named after its process, so it is matched by name alone."""
    shares: Counter[tuple[str, str]] = Counter()
    for row in report["rows"]:
        dso = row["dso"] or ""
        key = "" if any(map(str.isdigit, dso)) and not row["symbol"] else dso
        shares[key, row.get("label") or row["symbol"] or ""] += row[column]
    return dict(shares)


def score(report: Report, truth: Report) -> Score:
    """The total variation distance, and how many intervals of rows above 1% hold the truth."""
    ours, true = by_function(report, "percent"), by_function(truth, "percent")
    true = {key: 100 * share / sum(true.values()) for key, share in true.items()}  # It may be filtered.
    errors = by_function(report, "error")
    large = [key for key, share in ours.items() if share > 1 and key[1]]
    return Score(sum(abs(ours.get(key, 0) - true.get(key, 0)) for key in ours | true) / 200,
                 sum(abs(ours[key] - true.get(key, 0)) <= errors[key] for key in large), len(large))


def judge(name: str, command: list[str], flags: list[str]) -> bool:
    def every_fault() -> Report:
        report = faults_by("perf", *EVERY_FAULT, *command)
        if report["lost"]:
            sys.exit(f"{name}: the recording of every fault lost some")
        return report

    run(*command)
    truth = every_fault()
    repeated = score(every_fault(), truth).distance
    reports = [faults_by(PMUPROF, *flags, "--", *command) for _ in range(RUNS)]
    if any(report["error_kind"] != "interval" for report in reports):
        print(f"{name}: a report does not call its errors intervals")
    ours = [score(report, truth) for report in reports]
    theirs = [statistics.mean(score(faults_by("perf", "-e", events, "--", *command), truth).distance
                              for _ in range(RUNS))
              for events in ("page-faults", "{cpu-clock,page-faults}:S")]
    worst = max(each.distance for each in ours)
    held, intervals = sum(each.held for each in ours), sum(each.intervals for each in ours)
    same = [score_in_one_run(command, flags) for _ in range(RUNS)]
    same_held, same_intervals = sum(each.held for each in same), sum(each.intervals for each in same)
    print(f"{name:9} {truth['weight_total']:8,} {repeated:9.3f} "
          f"{statistics.mean(each.distance for each in ours):8.3f} {worst:6.3f} {held:5}/{intervals:<3} "
          f"{same_held:5}/{same_intervals:<3} {theirs[0]:8.3f} {theirs[1]:8.3f}", flush=True)
    return worst <= 0.1 + max(0.0, repeated - 0.05) and same_held >= 0.9 * same_intervals


def main() -> int:
    """Arguments are names of programs, and flags for pmuprof record."""
    require_perf()
    flags = [word for word in sys.argv[1:] if word.startswith("-")]
    names = [word for word in sys.argv[1:] if word not in flags]
    with in_scratch_folder():
        print("program     faults  repeated  pmuprof  worst  held    same run   perf -e  perf :S")
        missed = [name for name, command in real_programs().items()
                  if name in (names or [name]) and not judge(name, command, flags)]
    if missed:
        print("missed:", ", ".join(missed))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
