#!/usr/bin/env python3
"""How long each key of the terminal browser takes on 600,000 samples, and the CPU time of top."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time
from pathlib import Path

from measuring import PMUPROF, in_scratch_folder, require_perf, workload
from speed import SAMPLES, record_containers

MOST_KEY_SECONDS = 0.1
MOST_TOP_SHARE = 0.05
TOP_SECONDS = 20
KEYS = [*"jjk b b", "\x1bOF", "\x1bOH", *"\r\rqq", *"Te+ECq", *"+q", *"as\tqoq", *"xq", *"dd", *"t\rt", *"\t/map\rn",
        *"iq?q"]


class Terminal:
    """pmuprof on a terminal of 80 by 24."""

    def __init__(self, *words: str) -> None:
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
            os.execve(PMUPROF, [PMUPROF, *words], {**os.environ, "TERM": "xterm"})

    def read_until(self, text: bytes) -> None:
        seen = b""
        while text not in seen:
            seen += os.read(self.descriptor, 1 << 16)

    def drain(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([self.descriptor], [], [], max(0.0, end - time.monotonic()))[0]:
            os.read(self.descriptor, 1 << 16)

    def seconds_for(self, key: str) -> float:
        """Ctrl-L clears the screen, which shows that the key before it has been dealt with."""
        start = time.perf_counter()
        os.write(self.descriptor, key.encode() + b"\x0c")
        self.read_until(b"\x1b[2J")
        seconds = time.perf_counter() - start
        self.drain(0.02)
        return seconds

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def quit(self) -> None:
        os.write(self.descriptor, b"\x03")
        os.waitpid(self.pid, 0)


def judge_keys(path: str) -> bool:
    terminal = Terminal("report", "--tui", path)
    terminal.read_until(b"quit")
    # Escape undoes a filter where q would quit.
    keys = ["\x1bOD" if key == "q" and before in "ox" else key for before, key in zip([" ", *KEYS], KEYS)]
    times = sorted((terminal.seconds_for(key), key) for key in keys)
    terminal.quit()
    print(f"{len(times)} keys: median {1000 * times[len(times) // 2][0]:.1f} ms; slowest "
          + ", ".join(f"{key!r} {1000 * seconds:.0f} ms" for seconds, key in times[:-4:-1]))
    return times[-1][0] <= MOST_KEY_SECONDS


def judge_top(*flags: str) -> bool:
    terminal = Terminal("top", *flags, workload("containers"), "100000")
    terminal.drain(TOP_SECONDS)
    share = terminal.cpu_seconds() / TOP_SECONDS
    terminal.quit()
    print(f"{' '.join(['top', *flags])} on one busy thread: {share:.1%} of a CPU")
    return share < MOST_TOP_SHARE


def main() -> int:
    require_perf()
    with in_scratch_folder():
        record_containers("containers.data", SAMPLES, 1)
        met = [judge_keys("containers.data"), judge_top(), judge_top("-g")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
