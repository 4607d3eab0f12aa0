#!/usr/bin/env python3
"""Whether the recorder's memory and descriptors stay flat under a long, busy, forking workload."""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import PMUPROF, summary_of, workload

BUILD_ID_NOTE = b"\4\0\0\0\x14\0\0\0\3\0\0\0GNU\0"
MOST_GROWTH_MB = 4
MOST_GROWTH_DESCRIPTORS = 16
MODES: dict[str, list[str]] = {"plain": [],
         "rotate": ["--switch-output=1s", "--switch-max-files", "3"],
         "overwrite": ["--overwrite", "--max-size", "2M"]}


def run_new_build(program: str, number: int, arguments: list[str]) -> None:
    """Runs a copy that has a build id of its own, and deletes it at once."""
    image = bytearray(Path(workload(program)).read_bytes())
    at = image.index(BUILD_ID_NOTE) + len(BUILD_ID_NOTE)
    image[at:at + 20] = os.urandom(20)
    path = Path(f"{program}-{number % 100}").resolve()
    path.write_bytes(image)
    path.chmod(0o700)
    subprocess.run([path, *arguments], check=True, stdout=subprocess.DEVNULL)
    path.unlink()


def churn(seconds: float) -> None:
    end = time.monotonic() + seconds
    lifecycle = workload("lifecycle")
    for turn in itertools.count():
        if time.monotonic() > end:
            print(turn)
            return
        with subprocess.Popen([lifecycle, "short-threads", "600", "50"]):
            subprocess.run([lifecycle, "short-processes", "600", "20"], check=True)
            subprocess.run(["sh", "-c", "ls / | sort | wc -l >/dev/null"], check=True)
            run_new_build("lifecycle", turn, ["thread-execs", "2"])
            run_new_build("phases", turn, ["500", "0.01", "3"])


def footprint(pid: int) -> tuple[float, int]:
    """Resident megabytes and open descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


def stays_flat(name: str, values: list[float], allowance: float) -> bool:
    """Compares medians, since a queue comes and goes. The first fifth is the warm-up."""
    size = len(values) // 5
    fifths = [statistics.median(values[i * size:(i + 1) * size]) for i in range(5)]
    print(f"{name} by fifths: {', '.join(f'{x:.1f}' for x in fifths)}; peak {max(values):.0f}")
    return fifths[4] - fifths[1] <= allowance


def soak(seconds: float, path: Path, mode: str) -> bool:
    command = [PMUPROF, "record", "-q", "-g", "-o", str(path), *MODES[mode], "--",
               sys.executable, __file__, "--churn", str(seconds)]
    readings = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as recorder:
        end = time.monotonic() + seconds
        while time.monotonic() < end and recorder.poll() is None:
            readings.append(footprint(recorder.pid))
            time.sleep(0.25)
        turns = recorder.communicate()[0]
    if recorder.returncode != 0:
        raise RuntimeError("the recording failed")
    path = max(path.parent.glob(path.name + "*"))
    report = summary_of(str(path))
    print(f"{seconds:.0f} s, {2 * int(turns)} binaries, {report['samples']} samples, "
          f"{report['lost']} lost, {path.stat().st_size / 1e6:.0f} MB in the last file")
    return all([stays_flat("resident MB", [r[0] for r in readings], MOST_GROWTH_MB),
                stays_flat("descriptors", [r[1] for r in readings], MOST_GROWTH_DESCRIPTORS)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    parser.add_argument("--mode", choices=MODES, default="plain")
    parser.add_argument("--churn", action="store_true", help="be the workload")
    arguments = parser.parse_args()
    if arguments.seconds < 10:
        parser.error("it takes at least 10 seconds")
    with tempfile.TemporaryDirectory() as directory:
        if arguments.churn:
            os.chdir(directory)
            churn(arguments.seconds)
            return 0
        path = Path(directory) / "perf.data"
        return 0 if soak(arguments.seconds, path, arguments.mode) else 1


if __name__ == "__main__":
    sys.exit(main())
