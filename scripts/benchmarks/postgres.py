"""A postgres server of the benchmarks' own, on a socket in the current folder."""

import glob
import os
import shlex
import sys
from pathlib import Path


class Postgres:
    START = 'pg_ctl -s -l log -o "-k $PWD -h \'\' -F" start'

    def __init__(self) -> None:
        self.programs = max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
        if not self.programs:
            sys.exit("postgres is not installed; run scripts/setup bench")
        self.folder = Path("postgres").resolve()
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self.folder.parent.chmod(0o755)

    def script(self, text: str) -> list[str]:
        """The command that runs it with postgres's programs, which refuse to run as root."""
        shell = ["sh", "-ec"]
        if os.geteuid() == 0:
            shell = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *shell]
        return [*shell, f"cd {shlex.quote(str(self.folder))}; "
                        f"export PATH={self.programs}:$PATH PGHOST=$PWD PGDATA=$PWD/db; {text}"]
