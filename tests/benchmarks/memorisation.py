"""What the audit makes of prompts and of a few recited pieces, and the memory that it takes.

    python -m tests.benchmarks.memorisation prompts CATALOG
    python -m tests.benchmarks.memorisation power CATALOG
    python -m tests.benchmarks.memorisation accompaniments
    python -m tests.benchmarks.memorisation memory CATALOG [PIECES PIECES]

For the first two, CATALOG holds the background. `memory` takes any, and audits synthetic pieces of usual length.
`accompaniments` needs the piano files in the folder that MELSCREEN_GATHERED names.
"""

import sys
import tempfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import screening
from screening.reading.midi import read_midi
from screening.reading.pieces import together
from screening.workflows.audit.findings import Finding
from screening.workflows.audit.standing import standings
from screening.workflows.audit.tally import Tally
from screening.workflows.spot_check import sample_of
from tests.arrangements import work_of
from tests.benchmarks import filler
from tests.benchmarks.accompaniments import part
from tests.benchmarks.machine import melscreen
from tests.benchmarks.page import print_rows
from tests.benchmarks.textures import GATHERED
from tests.conftest import DATA
from tests.music import line, work

PROMPT_NOTES, FRESH_NOTES, SONG_NOTES = 24, 100, 48
"""A prompt is the start of a work that has at least as many notes after it."""
PROMPTS, RECITED_POOL, SET_PIECES, TRIALS = 200, 100, 500, 200
ONE_PROCESS = screening.Cluster(workers=1)


def outsiders():
    return screening.read(DATA / "melodies" / "outsiders.parquet")


def waits(melody, stop):
    """Each note's time until the next, so that rests are kept."""
    return np.diff(melody.onset, append=melody.onset[-1] + melody.duration[-1])[:stop]


def prompts(path):
    catalog = screening.Catalog.open(path, cluster=ONE_PROCESS)
    long = [one for one in sample_of(catalog.snapshot, 4 * PROMPTS) if len(one.lines[0]) >= SONG_NOTES]
    songs = [long[k] for k in np.random.default_rng(0).permutation(len(long))[:PROMPTS]]
    fresh, human = [], []
    for song, other in zip(songs, outsiders(), strict=False):
        given, new = song.lines[0], other.lines[0]
        pitch = new.pitch[:FRESH_NOTES] + int(np.median(given.pitch) - np.median(new.pitch))
        times = waits(given, PROMPT_NOTES), waits(new, FRESH_NOTES)
        fresh.append(work(song.id, line(np.append(given.pitch[:PROMPT_NOTES], pitch), np.concatenate(times))))
        human.append(work(other.id, line(pitch, times[1])))
    found = catalog.audit(
        {"fresh": fresh, "recited": songs}, baseline=human, prompt_notes=PROMPT_NOTES, find_closest=False
    )
    rates = {row["set"]: row for row in found.rates.to_pylist()}
    sources = [row["prompt_source_id"] != "" for row in found.pieces.to_pylist() if row["kind"] == "generated"]

    def rate(name, measure="flag_rate"):
        return f"{rates[name][measure]:.3f} of {rates[name]['judged']}"

    return [
        ("A work's first 24 notes as the prompt, then fresh music: flagged", rate("fresh"), "the baseline + 0.02"),
        ("The fresh music alone, as the baseline: flagged", rate("baseline"), ""),
        ("The same prompt, then the rest of its song: flagged", rate("recited"), "0.98"),
        ("Prompts whose source is found", f"{np.mean(sources):.3f}", ""),
        ("Said to follow the source: fresh music", f"{rates['fresh']['follow_rate']:.3f}", ""),
        ("Said to follow the source: the rest of the song", f"{rates['recited']['follow_rate']:.3f}", ""),
    ]


def pools(catalog, human):
    """The findings of whole works of the catalog, and of the human pieces as a model's and as a baseline."""
    sets = {"recited": sample_of(catalog.snapshot, RECITED_POOL), "new": human}
    found = {}
    for row in catalog.audit(sets, baseline=human, find_closest=False).pieces.to_pylist():
        found.setdefault(row["set"], []).append(Finding(**{field.name: row[field.name] for field in fields(Finding)}))
    return found


def told_apart(found, recited, baseline_pieces):
    """The share of trials in which a set is above the baseline. Both are drawn from the pools, with replacement."""
    rng, above = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        model, baseline = Tally("model", baseline=False), Tally("human", baseline=True)
        draws = (
            (model, "recited", recited),
            (model, "new", SET_PIECES - recited),
            (baseline, "baseline", baseline_pieces),
        )
        for tally, pool, count in draws:
            for k in rng.integers(len(found[pool]), size=count):
                tally.count(found[pool][k])
        above += standings([model, baseline])[0][0].above_baseline
    return above / TRIALS


def power(path):
    found = {"the background": pools(screening.Catalog.open(path, cluster=ONE_PROCESS), outsiders())}
    for style in ("mandopop", "reels"):
        table = DATA / "styles" / f"{style}.parquet"
        works = list(zip(screening.read(table), pq.read_table(table)["role"].to_pylist(), strict=True))
        with tempfile.TemporaryDirectory() as folder, screening.Catalog.create(folder, cluster=ONE_PROCESS) as catalog:
            catalog.add([one for one, role in works if role == "catalog"])
            found[style] = pools(catalog, [one for one, role in works if role == "outsider"])
    cases = [(name, SET_PIECES) for name in found] + [("the background", 250), ("the background", 100)]
    return [
        (
            f"500 pieces told from a baseline of {size}, in {name}: with 2% recited; with none",
            "; ".join(f"{told_apart(found[name], recited, size):.2f}" for recited in (10, 0)),
            "0.90; at most 0.10" * (size == SET_PIECES),
        )
        for name, size in cases
    ]


def accompaniments():
    """Models of piano parts, each given the first 8 bars of a work's. The catalog has 100 songs, and 50 are prompts."""
    paths = sorted((GATHERED / "piano").glob("*.mid"))[1::2]
    parts = [next(one for one in read_midi(path.read_bytes()).parts if one.title == "PIANO") for path in paths[:150]]

    def bars(source, first, stop, *, at):
        since = source.onset - np.floor(source.onset[0]) - 4 * first
        kept = (since >= 0) & (since < 4 * (stop - first))
        return part(source.pitch[kept], since[kept] + 4 * at, source.duration[kept])

    kinds = {
        "16 new bars": lambda own, new: [bars(new, 8, 24, at=8)],
        "the prompt again, and 16 new bars": lambda own, new: [bars(own, 0, 8, at=8), bars(new, 8, 24, at=16)],
        "the work's next 16 bars": lambda own, new: [bars(own, 8, 24, at=8)],
    }
    pairs = list(enumerate(zip(parts[:50], parts[100:], strict=True)))
    sets = {
        name: [work_of(str(k), together([bars(own, 0, 8, at=0), *rest(own, new)])) for k, (own, new) in pairs]
        for name, rest in kinds.items()
    }
    human = [work_of(str(k), bars(new, 8, 24, at=0)) for k, (_, new) in pairs]
    with tempfile.TemporaryDirectory() as folder, screening.Catalog.create(folder, cluster=ONE_PROCESS) as catalog:
        catalog.add(paths[:100])
        found = catalog.audit(sets, baseline=human, prompt_bars=8, find_closest=False)
    follows = {row["set"]: row for row in found.measures.to_pylist() if row["measure"] == "follow_rate"}
    rows = []
    for row in found.rates.to_pylist():
        name = (
            f"8 bars of a piano part as the prompt, then {row['set']}"
            if row["set"] in sets
            else "The 16 new bars alone"
        )
        own = follows.get(row["set"])
        follow = f"; {own['value']:.2f} of {own['pieces']} follow their source" if own else ""
        rows.append((f"{name}: flagged", f"{row['flag_rate']:.2f} of {row['judged']}{follow}", ""))
    return rows


def memory(path, few=10_000, many=100_000):
    rows, peaks = [], []
    for pieces in (int(few), int(many)):
        with tempfile.TemporaryDirectory() as temporary:
            filler.write((folder := Path(temporary)) / "pieces", pieces, seed=2, prefix="piece")
            keys = f'job = "audit"\ncatalog = "{Path(path).absolute()}"\nresults = "out"\ngenerated = "pieces"\n'
            (folder / "job.toml").write_text(f"{keys}find_closest = false\n[cluster]\nworkers = 1\n")
            cost = melscreen("run", folder / "job.toml")
        peaks.append(cost.bytes)
        rows.append((f"{pieces:,} pieces", f"{cost.bytes / 1e9:.2f} GB", ""))
    return [*rows, ("The larger over the smaller", f"{peaks[1] / peaks[0]:.2f}x", "1.2x")]


if __name__ == "__main__":
    print_rows({one.__name__: one for one in (prompts, power, accompaniments, memory)}[sys.argv[1]](*sys.argv[2:]))
