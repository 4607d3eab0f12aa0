#!/usr/bin/env python3
"""The speed of script beside perf's, on 600,000 samples with call chains."""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PMUPROF = str(Path("build/pmuprof").resolve())
TARGET = 5
# Each page fault is a sample, eight calls deep.
PROGRAM = """
#include <sys/mman.h>
static void touch(char *page, int depth) {
  if (depth > 0) touch(page, depth - 1); else *page = 1;
}
int main(void) {
  char *page = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 600000; i++) {
    touch(page, 7);
    madvise(page, 4096, MADV_DONTNEED);
  }
}
"""


def cpu_seconds(command: list[str], output: str = os.devnull) -> float:
    with open(output, "wb") as out:
        child = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return float(usage.ru_utime + usage.ru_stime)


def compare() -> bool:
    subprocess.run(["cc", "-O0", "-g", "-xc", "-", "-o", "faults"], input=PROGRAM, text=True, check=True)
    cpu_seconds(["perf", "record", "-N", "-g", "-e", "page-faults:u", "-c", "1", "./faults"])
    ours, theirs = cpu_seconds([PMUPROF, "script"]), cpu_seconds(["perf", "script"])
    print(f"CPU time: {ours:.2f} s, perf {theirs:.2f} s: {theirs / ours:.1f} times", flush=True)
    fields = ["script", "-F", "comm,tid,time,period,event,ip,dso"]
    cpu_seconds([PMUPROF, *fields], "ours.txt")
    cpu_seconds(["perf", *fields], "theirs.txt")
    same = filecmp.cmp("ours.txt", "theirs.txt", shallow=False)
    print("without symbols, the two outputs", "are identical" if same else "differ")
    return same and theirs >= TARGET * ours


def main() -> int:
    if shutil.which("perf") is None:
        sys.exit("perf is not installed; run scripts/setup test")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        return 0 if compare() else 1


if __name__ == "__main__":
    sys.exit(main())
