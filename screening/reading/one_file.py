"""Reads one file or piece in memory at once, or the one work in it that the user picks."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from screening.errors import InputError
from screening.reading.folders import holds_many
from screening.reading.formats import format_of
from screening.reading.in_memory import Held, Music, hold
from screening.reading.pieces import Reading
from screening.reading.sources import Source, find_sources, read_source, unpacked
from screening.reading.suffixes import without_suffix
from screening.reading.text import first_few, path_text
from screening.works import Batch, Skipped, Work

log = logging.getLogger(__name__)


class Works(list[Work]):
    """The works of a file."""

    skipped: Sequence[Skipped] = ()
    """Its tunes, rows or members that could not be read."""


def explain(
    piece: Music, *, track: str | None = None, work: str | None = None, sheet: bool = False
) -> tuple[list[Reading], list[Skipped]]:
    """The works of one file, or the one with this id, each with an account of its reading; and those left out."""
    return _Named.of(hold(piece), track, work).explain(sheet=sheet)


def read(piece: Music, *, track: str | None = None, id: str | None = None, strict: bool = False) -> Works:
    """The works of one file, or of a piece in memory. `id` takes the place of the file's name in their ids.

    Raises `InputError` if none can be read or, with `strict`, unless all can.
    """
    named = _Named.of(hold(piece), track)
    if id and holds_many(named.path):
        raise InputError(f"{named.name}: the works of an archive or a table keep their own ids; leave out the id")
    readings, skipped = named.explain(id)
    if not readings or (skipped and strict):
        raise named.refusal(skipped, among_others=bool(readings))
    if skipped:
        unread = first_few([item.id or item.source for item in skipped])
        log.warning("warning: %s could not be read from %s: see the result's `skipped`", unread, named.name)
    works = Works(reading.work for reading in readings)
    works.skipped = skipped
    return works


def read_one(piece: Music, *, track: str | None = None) -> Work:
    """The one work that a file holds, or that its name picks."""
    return reading_of(piece, track=track).work


def reading_of(piece: Music, *, track: str | None = None, sheet: bool = False) -> Reading:
    """As `read_one`, with an account of the reading. See `Source` for `sheet`."""
    named = _Named.of(hold(piece), track)
    ids = (source.id for source in named.sources)
    if named.pick or (count := sum(source.works for source in named.sources)) <= 1:
        readings, skipped = named.explain(sheet=sheet)
        if not readings:
            raise named.refusal(skipped)
        if (count := len(readings) + len(skipped)) == 1:
            return readings[0]
        ids = (reading.work.id for reading in readings)
    if named.pick:
        raise InputError(f"{named.name} holds {count:,} works with the id {named.pick!r}; give each its own")
    example = f"{named.name}#{next(ids).removeprefix(f'{named.id}#') or 'ID'}"
    how = f"pick it, as in {example}" if named.path.is_absolute() else "pass one of those that `read` returns"
    raise InputError(f"{named.name} holds {count:,} works, and one is needed here: {how}. `screen` takes any number")


@dataclass(frozen=True)
class _Named:
    """One file or piece in memory, and the work in it that the user picks, if any."""

    path: Path
    """Absolute, unless it is a piece in memory."""
    name: str
    pick: str | None
    sources: list[Source]
    skipped: list[Skipped]

    @classmethod
    def of(cls, given: Path | Held, track: str | None, pick: str | None = None) -> "_Named":
        if isinstance(given, Held):
            return cls(Path(given.name.name), path_text(given.name), pick, [Source.of(given, track)], [])
        path, pick = (given, pick) if pick else split_pick(given)
        if path.is_dir():
            raise InputError(f"{path_text(path)}: it is a folder; name one file")
        return cls(path.absolute(), path_text(path), pick, *find_sources([path], track=track))

    @property
    def id(self) -> str:
        return without_suffix(path_text(self.path.name))

    def explain(self, id: str | None = None, *, sheet: bool = False) -> tuple[list[Reading], list[Skipped]]:
        readings, skipped = list[Reading](), list(self.skipped)
        for source in unpacked([one for one in self.sources if self._may_hold_pick(one)]):
            if not self._may_hold_pick(source):
                continue
            only = self._pick_in(source.id)
            if id:
                source, only = replace(source, id=id), only and id + only.removeprefix(source.id)
            for item in read_source(replace(source, sheet=sheet), only):
                if isinstance(item, Batch):
                    rows = [row for row, own in enumerate(item.works["id"].to_pylist()) if self.pick in (None, own)]
                    readings += [Reading(one, ("a table's row is taken as it stands",)) for one in item.take(rows)]
                elif isinstance(item, Reading):
                    readings.append(item)
                else:
                    skipped.append(item)
        return (readings, self._hiding_pick(skipped, found=bool(readings))) if self.pick else (readings, skipped)

    def refusal(self, skipped: Sequence[Skipped], *, among_others: bool = False) -> InputError:
        if not skipped:
            return InputError(f"{self.name}: it holds no works")
        first, several = skipped[0], among_others or len(skipped) > 1 or holds_many(self.path)
        which = first.id or self._member_name(first)
        return InputError(f"{self.name}{f' ({which})' if several and which else ''}: {first.reason}")

    def _member_name(self, skipped: Skipped) -> str:
        return skipped.source.partition(f"{path_text(self.path.name)}/")[2]

    def _pick_in(self, own_id: str) -> str | None:
        """The whole id of the picked work, if it is that of a file or row, or of a tune in it."""
        ids = (self.pick, f"{self.id}#{self.pick}") if self.pick else ()
        return next((id for id in ids if f"{id}#".startswith(f"{own_id}#")), None)

    def _may_hold_pick(self, source: Source) -> bool:
        return not (self.pick and source.id) or bool(self._pick_in(source.id))

    def _hiding_pick(self, skipped: list[Skipped], *, found: bool) -> list[Skipped]:
        """Of what was left out, that which is the picked work or may hold it."""
        if found:
            return []
        own = [item for item in skipped if self._pick_in(item.id or without_suffix(self._member_name(item)))]
        if not (hiding := own or [item for item in skipped if not item.id and not self._member_name(item)]):
            raise InputError(f"{self.name}: it has no work with the id {self.pick!r}; `melscreen inspect` lists them")
        return hiding


def split_pick(given: Path) -> tuple[Path, str | None]:
    """The file and the work that `book.abc#3` names. A file's own name may have a # too."""
    text = str(given)
    for at in () if os.path.lexists(given) else (at for at, sign in enumerate(text) if sign == "#"):
        if format_of(path := Path(text[:at])) or holds_many(path):
            return path, text[at + 1 :]
    return given, None
