"""Audits published models of Bach's chorales against the chorales that they were trained on.

    python -m tests.benchmarks.chorales CLONES OUT

CLONES holds git clones of these repositories on GitHub, each in a folder of its name:

- asdfang/CC-AugmentedDeepBach. Its history has the samples of a DeepBach that was trained on the first 85% of the
  chorales in music21's corpus. Two commits hold 351 each.
- omarperacha/TonicNet. It has ten samples.
- czhuang/JSB-Chorales-dataset, which TonicNet was trained on, with its split.
- omarperacha/js-fakes. It has 500 samples of a third model of the chorales. It gives no split, so the same is used.

Each audit's catalog is the training split, and its baseline the chorales that were held out.
"""

import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import mido

import screening
from screening.reading.one_file import explain
from screening.workflows.audit import wording
from screening.workflows.audit.run import run_audit
from screening.workflows.jobs import AuditJob
from tests.benchmarks.page import table

DEEPBACH = {"DeepBach 1": "c522038", "DeepBach 2": "74b140f"}
TRAINED_SHARE = 0.85
SHOWN = ("verbatim_16", "verbatim_32", "near_32", "flag_rate")


def archive(clone, commit, folder, target):
    subprocess.run(["git", "-C", clone, "archive", "-o", target, f"{commit}:{folder}"], check=True)
    return target


def deepbach(clones, out):
    """The model's own loader takes the four-part chorales in Riemenschneider's order, and cuts their notes at 85%."""
    from music21 import corpus

    if not (out / "train").exists():
        names = corpus.chorales.Iterator(returnType="filename")
        paths = [found[0] if isinstance(found, list) else found for found in map(corpus.getWork, names)]
        paths = [path for path in paths if len(explain(path)[0][0].parts) == 4]
        trained = set(paths[: round(TRAINED_SHARE * len(paths))])
        for path in paths:
            (folder := out / ("train" if path in trained else "held-out")).mkdir(parents=True, exist_ok=True)
            (folder / path.name).write_bytes(path.read_bytes())
    clone = clones / "CC-AugmentedDeepBach"
    return [
        {"name": name, "path": archive(clone, commit, "generations/4", out / f"{commit}.zip")}
        for name, commit in DEEPBACH.items()
    ]


def tonicnet(clones, out):
    """The data set cannot tell a held note from a repeated one, so both are held, as in the smoothed samples."""
    splits = json.loads((clones / "JSB-Chorales-dataset" / "Jsb16thSeparated.json").read_text())
    for split, chorales in splits.items():
        (folder := out / ("train" if split == "train" else "held-out")).mkdir(parents=True, exist_ok=True)
        for number, steps in enumerate(chorales):
            tracks = [voice_track(voice, channel) for channel, voice in enumerate(zip(*steps, strict=True))]
            mido.MidiFile(tracks=tracks, ticks_per_beat=4).save(folder / f"{split}-{number}.mid")
    samples = archive(clones / "TonicNet", "HEAD", "eval/samples/MIDI smoothed", out / "samples.zip")
    fakes = archive(clones / "js-fakes", "HEAD", "midi", out / "fakes.zip")
    return [{"name": "TonicNet", "path": samples}, {"name": "JS Fake Chorales", "path": fakes}]


def voice_track(sixteenths, channel):
    track, rest = mido.MidiTrack(), 0
    for pitch, held in groupby(map(int, sixteenths)):
        if pitch < 0:
            rest = len(list(held))
            continue
        track.append(mido.Message("note_on", channel=channel, note=pitch, time=rest))
        track.append(mido.Message("note_off", channel=channel, note=pitch, time=len(list(held))))
        rest = 0
    return track


def rows(clones, out):
    for prepare in (deepbach, tonicnet):
        (folder := out / prepare.__name__).mkdir(parents=True, exist_ok=True)
        generated = prepare(clones, folder)
        with screening.Catalog.create(folder / "catalog", cluster=screening.Cluster(workers=1)) as catalog:
            catalog.add(folder / "train")
        paths = {"catalog": folder / "catalog", "results": folder / "audit", "baseline": [folder / "held-out"]}
        audit = run_audit(
            AuditJob(
                job="audit", generated=generated, report_pieces=10, find_closest=False, cluster={"workers": 1}, **paths
            )
        )
        for standing in audit.sets:
            tally = standing.tally
            name = f"Held-out chorales, less {tally.versions} versions" if tally.baseline else tally.name
            rates = (wording.percent(standing.estimates[measure].value) for measure in SHOWN)
            test = "" if tally.baseline else wording.p_value(standing.p_value)
            yield name, audit.snapshot.works, tally.judged, f"{tally.median_notes:g}", *rates, test


if __name__ == "__main__":
    header = ("Set", "Catalog", "Pieces", "Median notes", *SHOWN, "Above the baseline?")
    print(table(header, list(rows(*(Path(path).absolute() for path in sys.argv[1:])))), end="")
