"""How often a passage is flagged when it is hidden in a file, and how often a band file flags its own song.

A section of docs/accuracy.md. Each plant is 32 notes of a background song, moved to
another key and written into a MIDI file, which is screened with the default settings.

python -m tests.benchmarks.hidden CATALOG   tests the prefilter on performances, in a catalog that holds the background
"""

import csv
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
import numpy as np
import pyarrow.parquet as pq

from screening import Catalog, read
from screening.reading.midi import read_midi
from screening.reading.pieces import Part, together
from screening.search.engine import screen_pairs
from screening.search.settings import Settings
from tests.benchmarks import disguises
from tests.benchmarks.evalues import BANDS
from tests.benchmarks.page import TARGETS, table
from tests.conftest import DATA

PLANTS, PLANTED_NOTES, OTHER_NOTES = 100, 32, 96
TICKS = 480
DRUM_CHANNEL = 9


@cache
def songs(name):
    return read(DATA / "melodies" / f"{name}.parquet")


def excerpt(work, notes, rng):
    """Some consecutive notes of a work, from the first bar on, in a key near the middle of the voice."""
    line = work.lines[0]
    first = rng.integers(max(len(line) - notes, 0) + 1)
    pitch, onset, duration = (values[first : first + notes] for values in (line.pitch, line.onset, line.duration))
    pitch = pitch.astype(np.int64) + 67 - int(pitch.mean()) + rng.integers(-5, 6)
    return Part("", "", pitch, np.float64(onset - onset[0] // 4 * 4), np.float64(duration), np.full(len(pitch), 0.7))


def other_tune(rng):
    return excerpt(songs("outsiders")[rng.integers(len(songs("outsiders")))], OTHER_NOTES, rng)


def in_a_band(tune, rng):
    """A real band's parts, and the tune moved to one of their bars."""
    paths = sorted((DATA / "arrangements").glob("band-*.mid"))
    band = list(read_midi(paths[rng.integers(len(paths))].read_bytes()).parts)
    bars = max(max(part.onset[-1] for part in band) - tune.onset[-1], 0) // 4
    return band, replace(tune, onset=tune.onset + 4 * rng.integers(bars + 1))


def plainly(tune, rng):
    return [tune]


def on_channel_10(tune, rng):
    band, tune = in_a_band(tune, rng)
    return [*band, replace(tune, drums=True)]


def among_the_drums(tune, rng):
    band, tune = in_a_band(tune, rng)
    drums = together([replace(tune, drums=True), *(part for part in band if part.drums)])
    return [*(part for part in band if not part.drums), drums]


def dealt(tracks, notes):
    def hide(tune, rng):
        band, tune = in_a_band(tune, rng)
        return [*band, *(tune.take(np.arange(len(tune)) // notes % tracks == k) for k in range(tracks))]

    return hide


def under_a_harmony(tune, rng):
    band, tune = in_a_band(tune, rng)
    return [*band, together([tune, replace(tune, pitch=tune.pitch + rng.choice([3, 4, 5, 7, 8, 9], len(tune)))])]


def among_chords(tune, rng):
    """Triads are struck twice a bar, with one note above the tune's range and two below."""
    band, tune = in_a_band(tune, rng)
    onset = np.arange(tune.onset[0] // 4 * 4, tune.onset[-1] + 2, 2)
    pitch = np.array([tune.pitch.min() - 12, tune.pitch.min() - 6, tune.pitch.max() + 6])
    pitch = (pitch + rng.integers(-2, 3, (len(onset), 3))).ravel()
    chords = Part("", "", pitch, onset.repeat(3), np.full(len(pitch), 2.0), np.full(len(pitch), 0.7))
    return [*band, together([tune, chords])]


def fifth_of_five(tune, rng):
    return [*(other_tune(rng) for _ in range(4)), tune]


def stray_octaves(tune, rng):
    stray = rng.permutation(len(tune)) < len(tune) // 4
    return [other_tune(rng), replace(tune, pitch=tune.pitch + stray * rng.choice([-12, 12], len(tune)))]


def performed_in_minor(tune, rng):
    """The third, sixth and seventh are lowered, eighths are swung two to one, and every onset is a little off."""
    pitch, onset = disguises.swung(*disguises.in_minor(tune.pitch, tune.onset))
    duration = 0.9 * (disguises.swung(pitch, tune.onset + tune.duration)[1] - onset)
    return [replace(tune, pitch=pitch, onset=disguises.humanised(pitch, onset, rng)[1], duration=duration)]


def performed_within_a_tune(tune, rng):
    """As `performed_in_minor`, but with the harmonic scale and a lighter swing, between two straight tunes in major."""
    sung = legato(*disguises.humanised(*disguises.swung(*disguises.in_minor(tune.pitch, tune.onset, (4, 9)), 0.6), rng))
    parts = [other_tune(rng), sung, other_tune(rng)]
    starts = np.cumsum([0, *(4 * (part.onset[-1] // 4 + 1) for part in parts[:-1])])
    return [together([replace(part, onset=part.onset + start) for part, start in zip(parts, starts, strict=True)])]


def with_other_syllables(tune, rng):
    return [legato(*disguises.with_other_syllables(tune.pitch, tune.onset, rng))]


def legato(pitch, onset):
    return Part("", "", pitch, onset, 0.9 * np.diff(onset, append=onset[-1] + 1).clip(0, 2), np.full(len(pitch), 0.7))


HIDINGS = {
    "alone, as it is": (plainly, ""),
    "on channel 10 in a band": (on_channel_10, "0.90"),
    "among the hits of a band's drum track": (among_the_drums, ""),
    "dealt note by note to two tracks in a band": (dealt(2, 1), "0.90"),
    "dealt note by note to three tracks in a band": (dealt(3, 1), ""),
    "dealt eight notes at a time to two tracks in a band": (dealt(2, 8), ""),
    "under a harmony in its own track, in a band": (under_a_harmony, ""),
    "among chords in its own track, in a band": (among_chords, ""),
    "the fifth of five tunes": (fifth_of_five, "0.90"),
    "beside a decoy, with a quarter of its notes an octave off": (stray_octaves, "0.90"),
    "in minor, swung and humanised": (performed_in_minor, "0.85"),
    "in harmonic minor and lightly swung, within a straight tune": (performed_within_a_tune, ""),
    "with two notes in five split or tied": (with_other_syllables, ""),
}


def write_parts(path, parts):
    """A MIDI file with a track for each part."""
    tracks, channels = [], [channel for channel in range(16) if channel != DRUM_CHANNEL]
    for number, part in enumerate(parts):
        channel = DRUM_CHANNEL if part.drums else channels[number % len(channels)]
        on = np.round(TICKS * part.onset)
        ticks = np.append(np.maximum(np.round(TICKS * (part.onset + part.duration)), on + 1), on).astype(int)
        force = np.append(np.zeros(len(part)), np.round(127 * part.velocity).clip(1)).astype(int)
        order = np.argsort(ticks, kind="stable")
        events = np.diff(ticks[order], prepend=0), np.tile(part.pitch, 2)[order], force[order]
        tracks.append(
            [
                mido.Message("note_on", skip_checks=True, channel=channel, time=wait, note=pitch, velocity=velocity)
                for wait, pitch, velocity in np.transpose(events).tolist()
            ]
        )
    mido.MidiFile(tracks=tracks, ticks_per_beat=TICKS).save(path)
    return path


def plant(hide, count, folder):
    """Write files in which passages are hidden, the same passages for each way. Returns each one's source by its id."""
    sources, long_enough = {}, [work for work in songs("background") if len(work.lines[0]) >= PLANTED_NOTES]
    folder.mkdir()
    for seed in range(count):
        rng = np.random.default_rng(seed)
        source = long_enough[rng.integers(len(long_enough))]
        write_parts(folder / f"{seed}.mid", hide(excerpt(source, PLANTED_NOTES, rng), rng))
        sources[str(seed)] = source.id
    return sources


def flagged_sources(catalog, inputs, sources):
    """How many queries flag their source. It counts even if copies of it would crowd it out of the list."""
    hits = catalog.screen(inputs, top=100, max_evalue=0.01, evidence=False).hits
    return sum(hit.work_id == sources[hit.query_id] for hit in hits)


def band_groups(gathered):
    """Each band file's song, where it is known."""
    with (DATA / "gathered.csv").open(encoding="utf-8") as file:
        return {gathered / "bands" / row["file"]: row["group"] for row in csv.DictReader(file) if row["set"] == "bands"}


def lead_sheets_row(catalog, groups):
    table = pq.read_table(DATA / "melodies" / "lead-sheets.parquet", columns=["group", "id"])
    sheets = dict(zip(*table.to_pydict().values(), strict=True))
    sources = {path: sheets[group] for path, group in groups.items() if group in sheets}
    catalog.add(DATA / "melodies" / "lead-sheets.parquet")
    found = flagged_sources(catalog, list(sources), {path.stem: id for path, id in sources.items()})
    return "Band files that flag their song's lead sheet, in the background", f"{found} of {len(sources)}", "68"


def hidden():
    with TemporaryDirectory() as scratch, Catalog.create(Path(scratch, "catalog")) as catalog:
        catalog.add(DATA / "melodies" / "background.parquet")
        rows = []
        for number, (name, (hide, target)) in enumerate(HIDINGS.items()):
            folder = Path(scratch, str(number))
            share = flagged_sources(catalog, folder, plant(hide, PLANTS, folder)) / PLANTS
            rows.append((f"Flagged: {name}", f"{share:.2f}", target))
        return table(TARGETS, [*rows, lead_sheets_row(catalog, band_groups(BANDS.parent))])


def kept_by_the_prefilter(catalog):
    """Of the performances that are flagged when their source is put before them, how many the search flags."""
    rows = []
    with TemporaryDirectory() as scratch:
        for name, (hide, _) in list(HIDINGS.items())[-3:]:
            sources = plant(hide, PLANTS // 4, folder := Path(scratch, hide.__name__))
            works = catalog.snapshot.find(sources.values())
            pairs = [(read(folder / f"{id}.mid")[0], works[source]) for id, source in sources.items()]
            flaggable = sum(one.flagged for one in screen_pairs(catalog.snapshot, pairs, Settings(prior_art=False)))
            rows.append((name, len(pairs), flaggable, flagged_sources(catalog, folder, sources)))
    return table(("32 notes", "Passages", "Flagged as a given pair", "Flagged by the search"), rows)


if __name__ == "__main__":
    print(kept_by_the_prefilter(Catalog.open(sys.argv[1])))
