#!/usr/bin/env python3
"""Other projects' readers on our files: hotspot, the flame graphs of stackvis and the Firefox Profiler."""

import json
import os
import re
import subprocess
import sys
from glob import glob
from pathlib import Path
from typing import Any

from measuring import PMUPROF, in_scratch_folder, run, workload

TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pmuprof/clients"
STACKVIS = TOOLS / "node_modules/.bin/stackvis"
FIREFOX = TOOLS / "node_modules/.bin/profiler-cli"
FUNCTION = "job::inner"

Report = dict[str, Any]


def install_tools() -> None:
    """Debian has neither, so they come from their makers."""
    if not (STACKVIS.exists() and FIREFOX.exists()):
        run("npm", "install", "--prefix", str(TOOLS), "stackvis@0.5.0",
            "@firefox-devtools/profiler-cli@0.10.0")


def agrees(what: str, theirs: float, ours: float, tolerance: float = 0) -> bool:
    holds = abs(theirs - ours) <= tolerance
    print(f"{what}: {theirs:,.6g}; the report has {ours:,.6g}{'' if holds else ': MISSED'}")
    return holds


def share_in(report: Report) -> float:
    return float(next(row["percent"] for row in report["rows"] if row["symbol"] == FUNCTION))


def judge_hotspot(report: Report) -> bool:
    parser = glob("/usr/lib/*/libexec/hotspot-perfparser")[0]
    text = run(parser, "--input", "perf.data", "--print-stats")
    return agrees("hotspot's samples", int(re.findall(r"samples: (\d+)", text)[0]), report["samples"])


def judge_stackvis(report: Report) -> bool:
    """It counts samples, whatever their event and period."""
    folded = subprocess.run([STACKVIS, "perf", "collapsed"], text=True, capture_output=True, check=True,
                            input=run(PMUPROF, "script", "--event", "cpu-clock")).stdout
    counts = [line.rsplit(" ", 1) for line in folded.splitlines()]
    own = sum(int(count) for stack, count in counts if f"`{FUNCTION}+" in stack.split(",")[-1])
    ours = next(row["samples"] for row in report["rows"] if row["symbol"] == FUNCTION)
    return agrees(f"stackvis's samples in {FUNCTION}", own, ours)


def judge_firefox(report: Report) -> bool:
    run(PMUPROF, "report", "--format=firefox", "-o", "firefox.json")
    run(str(FIREFOX), "load", "firefox.json")
    try:
        listed = json.loads(run(str(FIREFOX), "thread", "functions", "--json"))["functions"]
    finally:
        run(str(FIREFOX), "stop", "--all")
    share = next(each["selfPercentage"] for each in listed if each["name"] == FUNCTION)
    return agrees(f"the Firefox Profiler's share of {FUNCTION}", share, share_in(report), 0.1)


def main() -> int:
    install_tools()
    with in_scratch_folder():
        run(PMUPROF, "record", "-g", workload("steps"), "200000")
        report = json.loads(run(PMUPROF, "report", "--format=json"))
        met = [judge(report) for judge in (judge_hotspot, judge_stackvis, judge_firefox)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
