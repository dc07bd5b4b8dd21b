"""What `voices` knows of each note of a part, and of each pair of notes that could follow each other in a voice."""

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.reading.pieces import Part
from screening.reading.top_line import CHORD_QUARTERS, LEGATO_QUARTERS

NEAR_NOTES = 16
"""How many neighbours on either side a note is compared with. A voice that skips more notes counts as entering anew."""
NEARBY_QUARTERS, SECTION_QUARTERS = 4.0, 16.0
"""How far to either side a note's phrase and its section are taken to reach."""

Features = dict[str, Bools | Float64s]


class Texture:
    """A part's notes, each with its neighbours. The arrays about neighbours have the shape (2 * `NEAR_NOTES`, notes).

    Their first half holds the earlier notes, the nearest first.
    """

    def __init__(self, part: Part) -> None:
        steps = np.arange(1, NEAR_NOTES + 1)
        rows = np.arange(len(part)) + np.append(-steps, steps)[:, None]
        self.part, self.other = part, rows.clip(0, len(part) - 1)
        self.exists = rows == self.other
        self.uneven = bool(np.ptp(part.velocity) > 0)
        self.force = (part.velocity - part.velocity.mean()) / (part.velocity.std() + 0.05)
        self.length = np.log(np.minimum(part.duration, 6) + 0.03)
        self.wait, self.interval = self._apart(part.onset), self._apart(part.pitch)
        self.chord = self.exists & (np.abs(self.wait) <= CHORD_QUARTERS)
        self.earlier = self.exists & (self.wait < -CHORD_QUARTERS)
        self.later = self.exists & (self.wait > CHORD_QUARTERS)
        self.held = self.earlier & (part.duration[self.other] + self.wait > LEGATO_QUARTERS)
        self.during = self.later & (part.duration - self.wait > LEGATO_QUARTERS)
        self._kinds = {name: np.unique(values, return_inverse=True)[1] for name, values in self._likenesses().items()}
        self._spans = {
            quarters: np.searchsorted(part.onset, (part.onset - quarters, part.onset + quarters))
            for quarters in (NEARBY_QUARTERS, SECTION_QUARTERS)
        }

    def notes(self) -> Features:
        """The features of each note that do not depend on where the melody is."""
        part, chord, interval = self.part, self.chord, self.interval
        louder, longer, close = self._apart(self.force), self._apart(self.length), np.abs(interval) <= 4
        above, below = interval > 0, interval < 0
        follower = np.where(self.later & close, self.wait, 6).min(0)
        return {
            "any note": np.ones(len(part)),
            "in a part with dynamics": np.full(len(part), self.uneven),
            "height": (part.pitch - part.pitch.mean()) / 12,
            "in the bass": (60 - part.pitch).clip(0) / 12,
            "alone": ~chord.any(0),
            "notes of its chord above": np.minimum((chord & above).sum(0), 3) / 2,
            "notes of its chord below": np.minimum((chord & below).sum(0), 4) / 2,
            "top of its chord": ~(chord & above).any(0),
            "clear of its chord": np.where(chord & below, -interval, 12).min(0).clip(0, 12) / 6,
            "doubled below": (chord & (interval == -12)).any(0),
            "doubled above": (chord & (interval == 12)).any(0),
            "doubled in unison": (chord & (interval == 0)).any(0),
            "under a held note": (self.held & above).any(0),
            "held under later notes": (self.during & above).any(0),
            "held against a near note": (self.during & close).any(0),
            "against a near held note": (self.held & close).any(0),
            "higher neighbours": 2 * above.mean(0),
            "near neighbours": 2 * close.mean(0),
            "wait for a near note": np.log(follower),
            "fills that wait": np.minimum(part.duration / follower, 2),
            "as long as its chord": (chord & (np.abs(longer) < 0.15) & (interval % 12 > 0)).any(0),
            "as loud as its chord": (chord & (np.abs(louder) < 0.3)).any(0) & self.uneven,
            "softer than its chord": (louder * chord).max(0),
            "softer than its neighbours": louder.mean(0),
            "force": self.force,
            "length": self.length,
            "staccato": (-1.2 - self.length).clip(0),
        }

    def can_link(self) -> Bools:
        """Whether each note can follow each earlier one in a voice. Shape (`NEAR_NOTES`, notes), as for `links`."""
        return np.asarray(self.earlier[:NEAR_NOTES])

    def links(self) -> Features:
        part, other = self.part, self.other[:NEAR_NOTES]
        wait, size = (-self.wait[:NEAR_NOTES]).clip(CHORD_QUARTERS), np.abs(self.interval[:NEAR_NOTES])
        overlap, louder = part.duration[other] - wait, np.abs(self.force[other] - self.force)
        return {
            "repeat": size == 0,
            "step": (size > 0) & (size <= 2),
            "third": (size > 2) & (size <= 4),
            "leap": size.clip(0, 18) / 12,
            "touching": overlap > 0.01,
            "overlap": (3 * overlap - 0.2).clip(0, 1),
            "gap": (-overlap).clip(0, 1),
            "wait": np.log(wait.clip(0, 8)),
            "hurried": wait < 0.22,
            "in strict time": np.abs((12 * wait + 0.5) % 1 - 0.5) < 0.03,
            "same velocity": (louder == 0) & self.uneven,
            "change of force": louder,
        }

    def learned(self, chances: Float64s) -> Features:
        """How each note compares with the melody as it is known so far, from each note's chance of being in it."""
        part, chances = self.part, chances + 1e-6
        around = chances[self.other]
        measures = {"pitch": part.pitch / 12, "force": self.force, "length": self.length}
        own = {name: values - np.average(values, weights=chances) for name, values in measures.items()}
        phase = np.exp(2j * np.pi * 12 * part.onset)  # On a grid that holds both sixteenths and triplets.
        grid, spread = np.average(phase, weights=chances), np.average(np.abs(own["force"]), weights=chances)
        own |= {
            "distance from the grid": abs(grid) ** 2 * (3 * np.abs(np.angle(phase * grid.conjugate()))).clip(0, 1),
            "oddness of force": np.log1p(np.abs(own["force"]) / (spread + 0.02)),
            "share of chords": self.chord.any(0) - np.average(self.chord.any(0), weights=chances),
        }
        own |= {f"likeness in {name}": _log_lift(kind, chances) for name, kind in self._kinds.items()}
        features = dict(own)
        for quarters in self._spans:
            features |= {f"{name} within {quarters}": self._mean(own[name], chances, quarters) for name in own}
        return features | {
            "after the first round": np.ones(len(part)),
            "spread of force": np.full(len(part), spread),
            "away from the nearby melody": np.abs(own["pitch"] - features[f"pitch within {NEARBY_QUARTERS}"]),
            "an octave over the melody": (around * (self.chord & (self.interval == -12))).sum(0),
            "melody nearby": np.log(self._sum(chances, NEARBY_QUARTERS) - chances + 1) - 1,
            "near the start": np.exp(-np.cumsum(chances) / 40),
            "near the end": np.exp(-np.cumsum(chances[::-1])[::-1] / 20),
        }

    def _likenesses(self) -> dict[str, Float64s | Int64s]:
        """Ways in which notes can be alike. Verses repeat a melody more exactly than its accompaniment."""
        part, length = self.part, np.round(4 * np.log2(self.part.duration + 0.02))
        beat = np.round(4 * part.onset).astype(np.int64)
        return {
            "velocity": part.velocity,
            "length": length,
            "pitch": part.pitch,
            "pitch and length": 128 * length + part.pitch,
            "pitch on this beat": 128 * (beat % 32) + part.pitch,
            "length on this beat": 32 * np.round(length / 2) + beat % 32,
        }

    def _apart(self, values: Float64s | Int64s) -> Float64s:
        return np.asarray(values[self.other] - values)

    def _sum(self, values: Float64s, quarters: float) -> Float64s:
        before, through = np.append(0, np.cumsum(values))[self._spans[quarters]]
        return np.asarray(through - before)

    def _mean(self, values: Float64s, chances: Float64s, quarters: float) -> Float64s:
        """The mean of the melody's values around each note. Where there is no melody, it tends to 0."""
        return self._sum(values * chances, quarters) / (self._sum(chances, quarters) + 0.5)


def _log_lift(kind: Int64s, chances: Float64s, prior_notes: float = 2.0) -> Float64s:
    """For each note, the log of how much likelier than usual the other notes of its kind are to be melody."""
    usual = chances.mean()
    others = np.bincount(kind, chances)[kind] - chances + prior_notes * usual
    return np.asarray(np.log(others / (np.bincount(kind)[kind] - 1 + prior_notes) / usual))
