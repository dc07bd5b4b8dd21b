import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.postgres import database, new_postgresql  # noqa: F401

DATA = Path(os.environ.get("MELSCREEN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of research data, which is not in the repository."""
    if not DATA.is_dir():
        pytest.skip("needs the evaluation data: set MELSCREEN_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def melscreen():
    """Run the real command in a new process, and check its exit code."""

    def run(*arguments, expect=0, **options):
        command = [sys.executable, "-m", "screening", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    return run
