"""A real PostgreSQL server, which listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest


def _programs():
    on_path = shutil.which("initdb")
    folders = [Path(on_path).parent] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not folders or not (folders[-1] / "initdb").exists():
        pytest.skip("no PostgreSQL server is installed")
    return folders[-1]


@contextmanager
def server(password=None, **settings):
    """Yields the URL of the database `postgres`, for the superuser `reader`. The URL holds no password."""
    pytest.importorskip("psycopg")
    programs = _programs()
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        Path(folder, "password").write_text(password or "")
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        access = ["--pwfile=password", "-A", "scram-sha-256"] if password else ["-A", "trust"]
        run("initdb", "-U", "reader", *access, "-E", "UTF8", "--no-locale", "-N")
        flags = "".join(f" -c {name}={value}" for name, value in settings.items())
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -p 5432 -c listen_addresses={flags}")
        try:
            yield f"postgresql://reader@{quote(folder, safe='')}:5432/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
