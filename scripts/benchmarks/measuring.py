"""What the benchmarks share: running programs, and timing them in turns."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PMUPROF = str(ROOT / "build/pmuprof")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def workload(name: str) -> str:
    return str(ROOT / "build/workloads" / name)


def require_perf() -> None:
    if shutil.which("perf") is None:
        sys.exit("perf is not installed; run scripts/setup test")


@contextlib.contextmanager
def in_scratch_folder() -> Iterator[None]:
    """It is the home folder too, so that no cache of the user's is read or filled."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, XDG_CACHE_HOME=f"{folder}/.cache")
        yield


def run(*words: str) -> str:
    done = subprocess.run(words, capture_output=True, check=False, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def summary_of(path: str) -> dict[str, Any]:
    """A recording's JSON report, for its totals."""
    report: dict[str, Any] = json.loads(run(PMUPROF, "report", path, "--format=json", "--sort=comm"))
    return report


def cost(words: list[str], output: str = os.devnull) -> Cost:
    """GNU time starts it, since a child's peak memory is never read as less than its parent's."""
    if shutil.which("time") is None:
        sys.exit("GNU time is not installed; run scripts/setup bench")
    with open(output, "wb") as out, tempfile.NamedTemporaryFile("r") as kilobytes:
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", "-o", kilobytes.name, *words], stdout=out,
                              stderr=subprocess.DEVNULL, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} failed")
        return Cost(seconds, int(kilobytes.read()) * 1024 / 1e6)


def median_costs(commands: list[list[str]], rounds: int, seconds: float = 0) -> list[Cost]:
    """They take turns, so that the machine's load falls on all alike. Both limits are minimums."""
    end = time.monotonic() + seconds
    turns: list[list[Cost]] = []
    while len(turns) < rounds or time.monotonic() < end:
        turns.append([cost(command) for command in commands])
    return [Cost(statistics.median(turn[i].seconds for turn in turns),
                 statistics.median(turn[i].megabytes for turn in turns))
            for i in range(len(commands))]
