"""What the inbox asks for. Senders are not trusted, so a request is only ever a request."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import PurePath

from screening.reading.suffixes import is_archive
from screening.works import Work

ANYBODY = ""
"""The sender of what lies at the top of the inbox, where nothing tells one sender from another."""
OPERATOR = "/"
"""The sender of a metadata CSV outside the inbox. No folder can have this name."""


class Action(StrEnum):
    """What is asked."""

    REGISTER = "register"
    AMEND = "amend"
    REPLACE = "replace"
    WITHDRAW = "withdraw"
    NONE = "none"
    """It could not be read, so nobody knows."""


@dataclass(frozen=True)
class Request:
    """One work of a file, one instruction of a CSV, or something that could not be read."""

    action: str
    file: str
    """Its path below the inbox."""
    work: Work = field(default_factory=lambda: Work("", ()))
    """The id, the metadata as declared, and the notes if any were sent."""
    new_id: str = ""
    bare_id: str = ""
    """If its row of metadata has come late: the id under which the file was registered without one."""
    sender: str = ANYBODY
    fault: str = ""
    """What keeps it from being taken as it stands."""
    repeated: bool = False
    """It has been carried out before, and has arrived again."""
    size: int = 0
    sha256: str = ""
    stamp: str = ""
    """The file's size and times, which tell one arrival of it from another."""
    described: str = ""
    """A hash of its row of metadata."""

    @cached_property
    def identity(self) -> str:
        """A hash of what is asked, whenever and among whatever else it arrives."""
        content = self.digest + self.work.texture_digest if self.action != Action.NONE else self.sha256 or self.fault
        return short_hash(str(self.action), self.file, self.work.id, content, self.work.metadata, self.described)

    @property
    def digest(self) -> str:
        """A hash of the notes that were sent, or empty."""
        return self.work.digest if self.work.lines else ""

    @property
    def place(self) -> tuple[str, str, str]:
        """Equal for the requests of one file with one row of metadata."""
        return self.file, self.sha256, self.described


def sender_of(file: str) -> str:
    """Each folder at the top of the inbox is one sender's. An archive there may be anybody's, like any file."""
    folder, slash, _ = file.partition("/")
    return folder if slash and not is_archive(PurePath(folder)) else ANYBODY


def short_hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
