#!/usr/bin/env python3
"""What record --wall costs, and its answer for postgres beside pg_stat_activity's."""

import collections
import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import PMUPROF, in_scratch_folder, run, workload
from postgres import Postgres

SWITCHES_PER_SECOND = 100_000
MOST_THROUGHPUT_LOST = 10
SLEEPERS = 2000
MOST_CPU_PERCENT = 5
MOST_POINTS_APART = 10
CLIENTS = 8
# The functions under which a backend reports each kind of wait.
WAITS = {"Lock": "ProcSleep", "Client": "secure_read"}


def relay(work: int, *recorder: str) -> tuple[int, int]:
    """Rounds and switches in a second, on one CPU, so that every wait is a switch."""
    printed = run(*recorder, workload("stalls"), "relay", "1000", str(work))
    rounds, switches = map(int, printed.split())
    return rounds, switches


def throughput_lost() -> float:
    work = 10000
    for _ in range(4):
        work = round(work * statistics.median(relay(work)[1] for _ in range(3)) / SWITCHES_PER_SECOND)
    # Any counter at all makes the kernel do more at each switch, which is the floor.
    recorders = [(), (PMUPROF, "record", "--wall", "--"), (PMUPROF, "stat", "-e", "page-faults", "--")]
    turns = [[relay(work, *recorder) for recorder in recorders] for _ in range(30)]
    lost, floor = (100 * statistics.median(1 - turn[i][0] / turn[0][0] for turn in turns) for i in (1, 2))
    switches = statistics.median(turn[0][1] for turn in turns)
    print(f"{switches:,.0f} switches a second: {lost:.1f}% of the throughput lost, "
          f"and {floor:.1f}% to counting one event")
    return float(lost)


def cpu_percent_with_sleepers() -> float:
    """Over a whole recording, with its start and its end."""
    seconds = 20
    with subprocess.Popen([workload("stalls"), "pool", str(SLEEPERS)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as pool:
        assert pool.stdout is not None
        pool.stdout.readline()
        recorder = subprocess.Popen([PMUPROF, "record", "-q", "--wall", "-p", str(pool.pid),
                                     "--duration", str(seconds)])
        _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
    if recorder.returncode != 0:
        sys.exit("the recording of the sleeping threads failed")
    percent: float = 100 * (usage.ru_utime + usage.ru_stime) / seconds
    print(f"{SLEEPERS:,} sleeping threads: {percent:.1f}% of a CPU, "
          f"{os.path.getsize('perf.data') / seconds / 1e3:.0f} kB a second")
    return percent


@contextlib.contextmanager
def contended(server: Postgres) -> Iterator[None]:
    """At scale 1 every transaction updates the same row."""
    run(*server.script(f"initdb; {server.START}; pgbench -i -s 1 postgres"))
    try:
        with subprocess.Popen(server.script(f"exec pgbench -n -c {CLIENTS} -T 600 postgres"),
                              stdout=subprocess.DEVNULL) as bench:
            try:
                while len(backends(server)) < CLIENTS:
                    time.sleep(0.1)
                yield
            finally:
                bench.terminate()
    finally:
        run(*server.script("pg_ctl stop"))


def query(server: Postgres, column: str, then: str = "") -> list[str]:
    text = f"select {column} from pg_stat_activity where application_name = 'pgbench' {then}"
    return server.script(f"echo \"{text}\" | psql -XAt postgres")


def backends(server: Postgres) -> list[str]:
    return run(*query(server, "pid")).split()


def points_apart_on_postgres() -> float:
    server = Postgres()
    with contended(server):
        pids = ",".join(backends(server))
        postmaster = (server.folder / "db/postmaster.pid").read_text().split()[0]
        polling = query(server, "'wait=' || coalesce(wait_event_type, 'none')", r"\\\\watch 0.013")
        with open("polls", "wb") as log, subprocess.Popen(polling, stdout=log,
                                                          start_new_session=True) as poller:
            run(PMUPROF, "record", "--wall", "-p", postmaster, "--with-children", "--duration", "10")
            os.killpg(poller.pid, 15)
    polls = collections.Counter(line.removeprefix("wait=") for line in Path("polls").read_text().split()
                                if line.startswith("wait="))
    stacks = [line.rsplit(" ", 1) for line in
              run(PMUPROF, "report", "--format=folded", "--pid", pids).splitlines()]
    total = sum(int(weight) for _, weight in stacks)
    apart = []
    for kind, function in WAITS.items():
        ours = 100 * sum(int(weight) for stack, weight in stacks if function in stack) / total
        theirs = 100 * polls[kind] / polls.total()
        print(f"postgres, {kind} waits: {ours:.1f}%, and {theirs:.1f}% of {polls.total():,} polls")
        apart.append(abs(ours - theirs))
    return max(apart)


def main() -> int:
    with in_scratch_folder():
        met = [throughput_lost() <= MOST_THROUGHPUT_LOST,
               cpu_percent_with_sleepers() < MOST_CPU_PERCENT,
               points_apart_on_postgres() <= MOST_POINTS_APART]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
