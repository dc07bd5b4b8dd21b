"""ABC's w: lines, which put syllables under the notes above them."""

import re
from dataclasses import dataclass, field

from screening.reading.abc_fields import plain_text
from screening.reading.bars import Bar, Words

_SIGNS = re.compile(r"((?:\\.|[^\s\-_*|\\])+)(-?)|([-_*|])")


@dataclass
class Underlay:
    """The notes of one voice, for its lyrics."""

    part: int
    stems: list[tuple[Bar, float]] = field(default_factory=list)
    """The bar and onset of each note or chord."""
    _sung: int = 0
    """How many of them earlier lyrics were for."""
    _lines: tuple[int, int] = (0, 0)
    """Where the latest line of music starts and stops among them."""
    _first: int = 0
    _verse: int = 0

    def end_line(self) -> None:
        if len(self.stems) > self._lines[1]:
            self._lines = self._lines[1], len(self.stems)

    def add(self, text: str) -> None:
        """Lyrics are for the line above them or, if they are too long for it, for all the lines since the last ones."""
        signs = _SIGNS.findall(text)
        if self._sung < len(self.stems):
            fit = sum(sign != "|" for _, _, sign in signs) <= len(self.stems) - self._lines[0]
            self._first, self._sung, self._verse = self._lines[0] if fit else self._sung, len(self.stems), 0
        self._verse += 1
        at = self._first
        for syllable, hyphen, sign in signs:
            if sign == "|":
                while self._first < at < len(self.stems) and self.stems[at][0] is self.stems[at - 1][0]:
                    at += 1
                continue
            if syllable and at < len(self.stems):
                bar, onset = self.stems[at]
                words = plain_text(re.sub(r"(?<!\\)~", " ", syllable).replace("\\-", "\u2010"))
                bar.words.append(Words(self.part, onset, words + hyphen, self._verse))
            at += 1
