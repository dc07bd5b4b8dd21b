"""Where the server listens, who may reach it, and its limits."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from screening.errors import UsageError

PORT, RATE = 8765, 100
LEAST_TOKEN = 20
"""Characters, of a shared token that other machines can try to guess."""
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `melscreen serve`, and the limits that it has no options for."""

    host: str = "127.0.0.1"
    port: int = PORT
    url: str = ""
    """The address at which people on other machines reach it."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    token: str = field(default="", repr=False)
    """The shared token, if there is one."""
    nights: Path | None = None
    """The nightly job's results folder."""
    workers: int = 2
    rate: int = RATE
    """Requests a second, for each login."""
    silence_seconds: float = 10
    """How long a request's body may stall."""
    body_seconds: float = 120
    job_seconds: float = 120

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise UsageError("give both --tls-cert and --tls-key, or neither")
        if self.url and not _is_site(self.url):
            raise UsageError("--url is an https address with no path, such as https://desk.example.org:8765")
        if not (self.url or _is_loopback(self.host)):
            raise UsageError(
                f"on {self.host}, other machines can reach the server, so it needs TLS. Give its https address as "
                "--url, with --tls-cert and --tls-key unless a proxy in front of it does the TLS"
            )
        if self.url and 0 < len(self.token) < LEAST_TOKEN:
            raise UsageError(f"with --url, MELSCREEN_TOKEN needs {LEAST_TOKEN} characters: try `openssl rand -hex 32`")
        if not (self.token.isascii() and self.token.isprintable()):
            raise UsageError("MELSCREEN_TOKEN travels in an HTTP header, so it may hold only printable ASCII")

    @property
    def address(self) -> str:
        """What to open in a browser."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.url.rstrip("/") or f"{'https' if self.tls_cert else 'http'}://{host}:{self.port}"

    @property
    def names(self) -> set[str]:
        """The hosts that a request may name. Another name is another site, which has pointed its DNS here."""
        return {*LOOPBACK_NAMES, urlsplit(self.address).hostname or ""}


def _is_site(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = parts.path in ("", "/") and not (parts.query or parts.fragment or parts.username) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname) and plain


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
