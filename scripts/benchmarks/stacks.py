#!/usr/bin/env python3
"""How many -g stacks are whole, and the size and speed beside perf's DWARF recordings."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PMUPROF = str(Path("build/pmuprof").resolve())
CONTAINERS = [str(Path("build/workloads/containers").resolve()), "100"]
PYTHON = ["/usr/bin/python3", "-c",
          "import json, re\n"
          "for i in range(60000): re.findall(r'\\d+', json.dumps({'k': sorted(range(i % 50))}))"]
XZ = ["xz", "-T1", "-c", "/usr/bin/python3"]
# Debian's programs are stripped of `main`.
ROOTS = re.compile(r";(main|__libc_start_main|start_thread)[; ]")


def run(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, check=True, errors="replace").stdout


def cost(command: list[str]) -> tuple[float, float]:
    """Elapsed seconds, since perf never reaps its addr2line, and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def samples_and_loss(path: str) -> tuple[int, int]:
    report = json.loads(run([PMUPROF, "report", "-i", path, "--format", "json", "--sort", "comm"]))
    return report["samples"], report["lost"]


def whole_percent(path: str) -> float:
    lines = run([PMUPROF, "report", "-i", path, "--format", "folded"]).splitlines()
    weights = [(float(line.rsplit(" ", 1)[1]), bool(ROOTS.search(line))) for line in lines]
    return 100 * sum(weight for weight, whole in weights if whole) / sum(w for w, _ in weights)


def check_stacks(name: str, command: list[str], target: float) -> bool:
    path = f"{name}.data"
    run([PMUPROF, "record", "-g", "-o", path, "--", *command])
    (samples, lost), whole = samples_and_loss(path), whole_percent(path)
    print(f"{name}: {whole:.2f}% of {samples} stacks are whole, {lost} lost", flush=True)
    return whole >= target and lost == 0


def compare_with_perf() -> bool:
    run(["perf", "record", "--call-graph", "dwarf", "-o", "dwarf.data", "--", *CONTAINERS])
    ours, theirs = (os.path.getsize(path) / samples_and_loss(path)[0]
                    for path in ("containers.data", "dwarf.data"))
    print(f"bytes a sample: {ours:.0f}, perf {theirs:.0f}: {theirs / ours:.0f} times", flush=True)
    seconds, megabytes = cost([PMUPROF, "report", "-i", "dwarf.data"])
    print(f"report of perf's file: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
    perf_seconds, perf_megabytes = cost(["perf", "report", "--stdio", "-i", "dwarf.data"])
    print(f"perf: {perf_seconds:.1f} s, {perf_megabytes:.0f} MB: {perf_seconds / seconds:.0f} times")
    return theirs >= 20 * ours and perf_seconds >= 20 * seconds and megabytes < 150


def main() -> int:
    if shutil.which("perf") is None:
        print("perf is not installed; run scripts/setup test", file=sys.stderr)
        return 1
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        met = [check_stacks("containers", CONTAINERS, 99), check_stacks("python3", PYTHON, 95),
               check_stacks("xz", XZ, 95), compare_with_perf()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
