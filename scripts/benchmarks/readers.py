#!/usr/bin/env python3
"""Whether perf and samply find the same time as pmuprof in a default -g recording, and its callers."""

import gzip
import json
import re
import shutil
import sys

from measuring import PMUPROF, in_scratch_folder, require_perf, run, summary_of, workload


def read_by_perf() -> tuple[float, float]:
    """The time in ns, and the share of the timer's samples that have a caller."""
    totals = re.findall(r"Event count.*: (\d+)", run("perf", "report", "--stdio", "-g", "none"))
    samples = [sample for sample in run("perf", "script", "-F", "event,ip").split("\n\n")
               if "cpu-clock" in sample]
    return float(totals[0]), sum(sample.strip().count("\n") > 1 for sample in samples) / len(samples)


def read_by_samply() -> tuple[float, float]:
    run("samply", "import", "--save-only", "-o", "samply.json.gz", "perf.data")
    with gzip.open("samply.json.gz") as file:
        threads = json.load(file)["threads"]
    microseconds = sum(sum(thread["samples"]["threadCPUDelta"]) for thread in threads)
    has_caller = [stack is not None and thread["stackTable"]["prefix"][stack] is not None
                  for thread in threads for stack in thread["samples"]["stack"]]
    return 1000.0 * microseconds, sum(has_caller) / len(has_caller)


def main() -> int:
    require_perf()
    if shutil.which("samply") is None:
        sys.exit("samply is not installed; conda-forge and crates.io have it")
    met = True
    with in_scratch_folder():
        run(PMUPROF, "record", "-g", "--", workload("containers"), "50")
        ours = summary_of("perf.data")["weight_total"]
        for name, (time, callers) in {"perf": read_by_perf(), "samply": read_by_samply()}.items():
            print(f"{name:7} {time / ours:6.1%} of our time, callers in {callers:.1%}")
            met = met and abs(time / ours - 1) <= 0.1 and callers >= 0.95
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
