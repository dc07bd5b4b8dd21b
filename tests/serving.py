"""The real `melscreen serve`, in a process of its own on loopback."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil

TOKEN = "the-shared-token-of-the-tests"


class Server:
    """A context manager. `start` after `kill` takes the same port again."""

    def __init__(self, catalog, *options, port=0):
        self.port = port
        self.command, self.log = [sys.executable, "-m", "screening", "serve", str(catalog), *map(str, options)], []

    def start(self):
        command, env = [*self.command, "--port", str(self.port)], os.environ | {"MELSCREEN_TOKEN": TOKEN}
        self.process = psutil.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
        self.log.append(self.process.stderr.readline())
        found = re.search(r"at (http\S+:(\d+))/ ", self.log[-1])
        assert found, self.log[-1] + self.process.stderr.read()
        self.address, self.port = found[1], int(found[2])
        return self

    __enter__ = start

    def kill(self):
        """Its workers are killed too, since they may be busy for a while yet."""
        if self.process.poll() is None:
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.log.append(self.process.communicate()[1])

    def __exit__(self, *error):
        self.kill()

    def client(self, token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.address, headers=headers, timeout=600, trust_env=False, **options)
