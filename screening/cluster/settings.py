"""What a user chooses about where the work runs."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from screening.errors import UsageError

ADDRESS = re.compile(r"(?:(?P<scheme>tcp|tls)://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Cluster:
    """Where the work runs. By default a job starts a local cluster if it is large enough to gain."""

    workers: int | None = None
    """How many cores of this machine to use. 1 means in process."""
    scheduler: str | None = None
    """The address of a running Dask scheduler. Beyond loopback it needs the three TLS files."""
    tls_ca_file: Path | str | None = None
    tls_cert: Path | str | None = None
    tls_key: Path | str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise UsageError("give either workers or a scheduler, not both")
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"workers must be 1 or more, not {self.workers}")
        if self.scheduler is not None:
            self._check_scheduler(self.scheduler)

    @property
    def tls_files(self) -> dict[str, str]:
        """The TLS files that were given, by option."""
        files = {"tls-ca-file": self.tls_ca_file, "tls-cert": self.tls_cert, "tls-key": self.tls_key}
        return {option: str(file) for option, file in files.items() if file is not None}

    def _check_scheduler(self, scheduler: str) -> None:
        address = ADDRESS.fullmatch(scheduler)
        if not address:
            raise UsageError(
                f"{scheduler!r} is not a scheduler's address: write tls://HOST:PORT or tcp://127.0.0.1:PORT"
            )
        if self.tls_files or address["scheme"] == "tls":
            if len(self.tls_files) < 3 or address["scheme"] == "tcp":
                raise UsageError("TLS needs a tls:// address and all three of tls-ca-file, tls-cert and tls-key")
        elif not _is_loopback(address["host"]):
            raise UsageError(
                f"the scheduler {scheduler} is beyond loopback, where Dask without TLS lets anyone run code: "
                "use a tls:// address with tls-ca-file, tls-cert and tls-key"
            )


def _is_loopback(host: str) -> bool:
    """Judged from the text alone, because what a name resolves to can change before the connection is made."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
