"""A real PostgreSQL server of the tests' own, on a socket in a temporary folder.

A test that takes the fixture `database` runs on SQLite and on an empty PostgreSQL database. Its value is what
`melscreen database` takes.
"""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

_DEBIAN = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
INITDB = shutil.which("initdb") or shutil.which("initdb", path=_DEBIAN)


@contextmanager
def server():
    """Gives a function that makes an empty database and returns its URL."""
    import psycopg

    programs, owner = Path(INITDB).resolve().parent, "nobody" if os.geteuid() == 0 else None  # It refuses root.
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def new_database():
            with psycopg.connect(host=folder, user="tester", dbname="postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := 'cases_' + secrets.token_hex(4))}")
            return f"postgresql://tester@/{name}?host={folder}"

        if owner:
            shutil.chown(folder, owner)
        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''")
        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def new_postgresql():
    if not INITDB:
        pytest.skip("needs PostgreSQL's initdb on the PATH")
    with server() as new_database:
        yield new_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return "sqlite" if request.param == "sqlite" else request.getfixturevalue("new_postgresql")()
