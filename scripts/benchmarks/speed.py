#!/usr/bin/env python3
"""The time and memory of report, script and `record true` beside perf's and samply's."""

import filecmp
import os
import shutil
import subprocess
import sys
from functools import partial

from measuring import (PMUPROF, ROOT, Cost, cost, in_scratch_folder, median_costs, require_perf, run,
                       summary_of)

SAMPLES = 600_000
FREQUENCY = 20_000
CORES = len(os.sched_getaffinity(0))
ROUNDS = 9
SECONDS = 30  # A shared machine has slow spells of several seconds, which must not decide a median.
FLAT = ["report", "--stdio", "--no-children", "-g", "none"]
CALL_GRAPH = ["report", "--stdio"]
STOPPED_BY_TIMEOUT = 124


def record(path: str, samples: int, cores: int, command: list[str]) -> None:
    """Stops the command when that many busy cores have given about that many samples."""
    seconds = str(samples / FREQUENCY / cores)
    run("perf", "record", "-g", "-F", str(FREQUENCY), "-o", path, "--", "sh", "-c",
        f'timeout "$@"; test $? = {STOPPED_BY_TIMEOUT}', "sh", seconds, *command)
    print(f"{path}: {summary_of(path)['samples']:,} samples, {os.path.getsize(path) / 1e6:.0f} MB")


def record_containers(path: str, samples: int, cores: int) -> None:
    if not os.path.exists("containers"):
        run("g++", "-O2", "-g", "-fno-omit-frame-pointer", "-o", "containers",
            str(ROOT / "tests/workloads/containers.cpp"))
    record(path, samples, cores, ["sh", "-c", "./containers 1000000 & " * cores + "wait"])


def record_build(path: str) -> None:
    """pmuprof's own, file by file and without the compiler cache."""
    run("cmake", "-S", str(ROOT), "-B", "build", "-G", "Ninja", "-DCCACHE=OFF", "-DPMUPROF_UNITY=OFF",
        "-DCMAKE_BUILD_TYPE=Release")
    record(path, SAMPLES, CORES, ["ninja", "-C", "build", f"-j{CORES}", "pmuprof"])


def judge(work: str, ours: Cost, rival: str, theirs: Cost, target: float) -> bool:
    ratio = theirs.seconds / ours.seconds
    holds = ratio >= target and ours.megabytes < theirs.megabytes
    print(f"  {work:18} {ours.seconds:6.3f} s {ours.megabytes:4.0f} MB   {rival:6} "
          f"{theirs.seconds:6.2f} s {theirs.megabytes:5.0f} MB  {ratio:5.1f} times, "
          f"target {target} and less memory{'' if holds else ': MISSED'}", flush=True)
    return holds


def beside_perf(work: str, words: list[str], target: float) -> bool:
    ours, theirs = median_costs([[PMUPROF, *words], ["perf", *words]], ROUNDS, SECONDS)
    return judge(work, ours, "perf", theirs, target)


def beside_samply(path: str) -> bool:
    if shutil.which("samply") is None:
        print("  samply is not on PATH, so it is left out")
        return True
    ours, theirs = median_costs([[PMUPROF, *CALL_GRAPH, "-i", path],
                                 ["samply", "import", "--save-only", "-o", "samply.json", path]], ROUNDS)
    return judge("call-graph report", ours, "samply", theirs, 3)


def scripts_agree(path: str) -> bool:
    words = ["script", "-i", path, "--no-inline", "-F", "comm,tid,time,period,event,ip,dso"]
    cost([PMUPROF, *words], "ours.txt")
    cost(["perf", *words], "theirs.txt")
    same = filecmp.cmp("ours.txt", "theirs.txt", shallow=False)
    print("  without symbols, the two scripts", "are identical" if same else "differ")
    return same


def read_beside_rivals(path: str, flat: float, call_graph: float, script: float) -> bool:
    return all([beside_perf("flat report", [*FLAT, "-i", path], flat),
                beside_perf("call-graph report", [*CALL_GRAPH, "-i", path], call_graph),
                beside_samply(path),
                beside_perf("script", ["script", "-i", path], script)])


def distinct_stacks(path: str) -> int:
    stacks: set[int] = set()
    words = [PMUPROF, "script", "-q", "-i", path, "--no-inline", "-F", "ip"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as script:
        assert script.stdout is not None
        rest = b""
        for chunk in iter(partial(script.stdout.read, 1 << 16), b""):
            *whole, rest = (rest + chunk).split(b"\n\n")
            stacks.update(map(hash, whole))
    return len(stacks)


def scales(small: str, large: str) -> bool:
    samples = summary_of(large)["samples"] / summary_of(small)["samples"]
    costs = {work: median_costs([[PMUPROF, *words, "-i", path] for path in (small, large)], ROUNDS)
             for work, words in (("flat report", FLAT), ("call-graph report", CALL_GRAPH),
                                 ("script", ["script"]))}
    stacks = distinct_stacks(large) / distinct_stacks(small)
    print(f"  {samples:.1f} times the samples, {stacks:.1f} times the distinct stacks")
    met = True
    for work, (before, after) in costs.items():
        time, memory = after.seconds / before.seconds, after.megabytes / before.megabytes
        holds = time <= samples and memory <= stacks
        print(f"  {work:18} {after.seconds:6.3f} s {after.megabytes:4.0f} MB   {time:.1f} times the "
              f"time, {memory:.1f} times the memory{'' if holds else ': MISSED'}")
        met = met and holds
    return met


def main() -> int:
    require_perf()
    with in_scratch_folder():
        print("a command that does nothing")
        met = [beside_perf("record true", ["record", "true"], 25)]
        record_containers("containers.data", SAMPLES, 1)
        met += [read_beside_rivals("containers.data", 10, 15, 10), scripts_agree("containers.data")]
        record_containers("short.data", SAMPLES // 12, 1)
        met.append(read_beside_rivals("short.data", 5, 5, 5))
        record_build("build.data")
        met.append(read_beside_rivals("build.data", 8, 20, 8))
        record_containers("tenfold.data", 10 * SAMPLES, CORES)
        met.append(scales("containers.data", "tenfold.data"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
