"""A cache of bounded size that still helps when more keys than it can hold are asked for in a cycle."""

from collections.abc import Hashable
from itertools import count
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")
REMEMBERED_REFUSALS = 1 << 14


class Keeper(Generic[Value]):
    """Keeps up to `room` values. When it is full, a newcomer only takes the place of one that has fallen out of use.

    Dropping the least recently used, as usual, fails on a round of more keys than there is room for: each value would
    be dropped just before its turn came again.
    """

    def __init__(self, room: int) -> None:
        self._room, self._clock, self._lock = room, count(), Lock()
        self._kept: dict[Hashable, tuple[int, Value]] = {}
        """When each was last used, and its value. The least recently used comes first."""
        self._refused: dict[Hashable, int] = {}
        """When each key that found no room was last offered."""

    def get(self, key: Hashable) -> Value | None:
        """The value that is kept under a key, if any."""
        kept = self._kept.get(key)
        return kept[1] if kept else None

    def offer(self, key: Hashable, value: Value) -> None:
        """Note that a value is in use, and keep it if there is room."""
        with self._lock:
            self._kept.pop(key, None)
            last_offered = self._refused.pop(key, -1)
            if len(self._kept) == self._room:
                idlest, (last_used, _) = next(iter(self._kept.items()))
                if last_used > last_offered:
                    self._refused[key] = next(self._clock)
                    if len(self._refused) > REMEMBERED_REFUSALS:
                        del self._refused[next(iter(self._refused))]
                    return
                del self._kept[idlest]
            self._kept[key] = next(self._clock), value
