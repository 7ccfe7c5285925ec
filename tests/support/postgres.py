"""A real Postgres of a test's own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg

from tests.support.ports import free_port


class Postgres(NamedTuple):
    """The superuser `tests` needs no password, and every other role does."""

    port: int
    data: Path

    def url(self, database="postgres", login="tests"):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres", login="tests"):
        return psycopg.connect(self.url(database, login), autocommit=True)


def programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "these tests need Postgres 15 or later"
    return Path(found).resolve().parent


@contextmanager
def running_postgres(**settings):
    """Listens on loopback. Postgres refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        server = Postgres(free_port(), Path(folder, "data"))
        shutil.chown(folder, user or os.geteuid())
        run("initdb", "--no-sync", "--username=tests", "--locale=C", "--encoding=UTF8", "--auth=trust")
        (server.data / "pg_hba.conf").write_text("host all tests all trust\nhost all all all scram-sha-256\n")
        options = " ".join(f"-c {name}={value}" for name, value in ({"jit": "off"} | settings).items())
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {server.port} -k '' {options}")
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
