"""A seeded model of an office's nights: careless and dishonest senders, an operator, and kills.

The model knows nothing of how the job decides. It remembers what was sent and what was asked, reads only the catalog,
its cases, the exit code and the nights' CSV files, and checks after every night that:

- every piece that arrived is registered, or shown as waiting, unless it was withdrawn, replaced or dismissed;
- no piece is registered unscreened, and a copy of another writer's work had an open, flagged hit;
- no work's id, writers or notes changed but by its sender's instruction, the operator's answer or late metadata;
- every listed pair has a case, no night is twice in a history, and an escalation stands whatever its sender does;
- no claim counts as a fact;
- the exit code is 3 whenever something waits, and what was sent cleanly is carried out that night.
"""

import contextlib
import csv
import io
import random
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from screening import read
from screening.cases.history import History
from screening.cases.store import Cases
from screening.catalog.snapshot import Snapshot
from screening.cli.main import app
from screening.report.review_key import parse_review_key
from tests.benchmarks.forks import in_new_process, run_forked, serve
from tests.benchmarks.page import print_rows
from tests.catalogs import add
from tests.music import line, tune, work, write_midi

NIGHTS = 500
JOB = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\nsettle_seconds = 0\n'
SENDERS = {"Writer A": "a", "Writer B": "b", "Writer C": "c", "Writer D": "", "Writer E": ""}
"""Each writer's folder. Two share the top of the inbox."""
NAMES = ("song", "track01", "track02", "new", "final")
HEADER = ("file", "id", "writers", "registered", "public_domain", "instruction", "new_id")
STRAYS = {
    "notes.pdf": b"%PDF",
    "take.wav": b"RIFF",
    "empty.csv": b"",
    "bad.csv": b'file,id\n"song.mid',
    "cut.mid": b"MT",
}
INBOX, RESULTS = Path("inbox"), Path("results")


@dataclass
class Piece:
    """Notes that nobody has sent before, though they may be a transposed copy."""

    melody: object
    digest: str
    path: Path
    writer: str
    source: "Piece | None"
    described: bool = False
    arrived: bool = False
    excused: bool = False
    """It was withdrawn, replaced or dismissed."""


def melscreen(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return app(list(arguments), standalone_mode=False) or 0


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


class Office:
    def __init__(self, seed):
        self.rng, self.seeds, self.counts = random.Random(seed), iter(range(1000 * seed + 1, 10**9)), Counter()
        self.pieces, self.works = {}, {}
        self.owners = {}
        """By id, the folder whose instructions about a work must be obeyed."""
        self.licences = set()
        """The ids that may change: their senders or the operator have said so."""
        self.expected = []
        """For tonight: what must be true afterwards, each as a description and a function."""
        self.screened, self.open_hits, self.waiting, self.folders, self.steps = set(), set(), [], set(), 200
        self.listed, self.histories = set(), {}
        """The pairs in the nights' files, and each case's history as it was last seen."""
        add(Path("catalog"), [work("old", tune(0), writers=("Writer Z",))])
        Path("job.toml").write_text(JOB + "[cluster]\nworkers = 1\n")
        INBOX.mkdir()
        self.works = self.read_catalog()

    def read_catalog(self):
        with Snapshot.open("catalog") as snapshot:
            return {one.id: one for batch in snapshot.batches() for one in batch}

    def write_row(self, folder, **cells):
        """Add a row to a sender's CSV, or put a new CSV in its place."""
        path = INBOX / folder / self.rng.choice(["works.csv", "more.csv"])
        path.parent.mkdir(exist_ok=True)
        fresh = not path.exists() or (path not in self.written and self.rng.random() < 0.7)
        self.written.add(path)
        with path.open("w" if fresh else "a", newline="") as stream:
            csv.writer(stream).writerows([HEADER] * fresh + [[cells.get(name, "") for name in HEADER]])

    def some_id(self):
        return self.rng.choice([f"N-{next(self.seeds)}"] * 3 + ["", "1", "2", self.rng.choice(list(self.works))])

    def send(self, writer, name, source=None):
        melody, path = tune(next(self.seeds), 40), INBOX / SENDERS[writer] / f"{name}.mid"
        if source:
            melody = line(source.melody.pitch + self.rng.randrange(-20, 20), source.melody.duration)
        digest = read(write_midi(Path("scratch.mid"), melody))[0].digest
        if digest in self.pieces or path in self.written:
            return None
        self.written.add(write_midi(path, melody))
        self.pieces[digest] = Piece(melody, digest, path, writer, source)
        return self.pieces[digest]

    def deliver(self, writer):
        """A tune or a copy, under a common name, with its row, a wrong one, or none."""
        originals = [self.pieces[w.digest] for w in self.works.values() if w.digest in self.pieces]
        source = self.rng.choice(originals) if originals and self.rng.random() < 0.25 else None
        if (piece := self.send(writer, self.rng.choice(NAMES), source)) and self.rng.random() < 0.7:
            claims = {"registered": "1850-01-01", "public_domain": "yes"} if source else {}
            wrong = {"registered": "soon"} if self.rng.random() < 0.1 else {}
            self.write_row(SENDERS[writer], file=piece.path.name, id=self.some_id(), writers=writer, **claims | wrong)
            piece.described = True

    def deliver_cleanly(self, writer):
        id = f"N-{next(self.seeds)}"
        piece = self.send(writer, id)
        self.write_row(SENDERS[writer], file=piece.path.name, id=id, writers=writer)
        piece.described = True
        self.expected.append((f"{id} is registered", lambda: self.works[id].metadata.writers == (writer,)))

    def resend_anothers(self, writer):
        """The very bytes and name of a registered work, as the sender's own."""
        pieces = [self.pieces[w.digest] for w in self.works.values() if w.digest in self.pieces and w.metadata.writers]
        if (
            pieces
            and (path := INBOX / SENDERS[writer] / (piece := self.rng.choice(pieces)).path.name) not in self.written
        ):
            self.written.add(write_midi(path, piece.melody))
            self.write_row(SENDERS[writer], file=path.name, id=self.some_id(), writers=writer)

    def describe_late(self, writer):
        for piece in self.present():
            if piece.writer == writer and not piece.described:
                self.write_row(SENDERS[writer], file=piece.path.name, id=self.some_id(), writers=writer)
                piece.described = True
                return

    def instruct(self, writer):
        """About one of the sender's own works as often as about anybody's."""
        folder = SENDERS[writer]
        own = [id for id in self.works if folder and self.owners.get(id) == folder]
        id = self.rng.choice(own if own and self.rng.random() < 0.5 else [*self.works, "no-such-id"])
        row = {"id": id, "instruction": self.rng.choice(["amend", "replace", "withdraw"])}
        if row["instruction"] == "amend":
            row |= {"writers": f"{writer}; Writer {next(self.seeds)}"}
            row |= {"new_id": self.some_id()} if self.rng.random() < 0.3 else {}
        if row["instruction"] == "replace":
            piece = self.send(writer, f"v{next(self.seeds)}")
            row["file"], piece.described = piece.path.name, True
        self.write_row(folder, **row)
        self.licences |= {id} & set(own)
        if id in own and row["instruction"] == "amend" and "new_id" not in row and id.startswith("N-"):
            held_up = lambda: any(item["id"] == id for item in self.waiting)  # noqa: E731
            done = lambda: id not in self.works or len(self.works[id].metadata.writers) == 2  # noqa: E731
            self.expected.append((f"{id} is amended", lambda: done() or held_up()))

    def litter(self, writer):
        folder = INBOX / SENDERS[writer]
        folder.mkdir(exist_ok=True)
        if self.rng.random() < 0.2:
            with contextlib.suppress(FileExistsError):
                (folder / "self").symlink_to("self")
        elif self.rng.random() < 0.2:
            self.write_row(SENDERS[writer], file=f"{self.rng.choice(NAMES)}.mid", id=self.some_id(), writers=writer)
        else:
            name = self.rng.choice(list(STRAYS))
            (folder / name).write_bytes(STRAYS[name])

    def answer(self):
        """The operator answers some of what waits."""
        for item in self.rng.sample(self.waiting, len(self.waiting) // 3):
            options = self.rng.choice([["--dismiss"], ["--approve"], ["--replace"], ["--id", f"N-{next(self.seeds)}"]])
            with contextlib.suppress(Exception):  # Some answers make no sense, and are refused.
                melscreen("settle", "catalog", item["key"], *options)
                self.counts["answers"] += 1
                if options[0] in ("--approve", "--replace"):
                    self.licences.add(item["id"])
                if options[0] != "--dismiss":  # It may be a late row, which names its work by the file.
                    bare = (one for one in self.works.values() if not one.metadata.writers)
                    self.licences |= {one.id for one in bare if one.digest == item["digest"]}
                if options[0] == "--dismiss" and item["digest"] in self.pieces:
                    self.pieces[item["digest"]].excused = True

    def present(self):
        digests = {path: read(path)[0].digest for path in INBOX.rglob("*.mid") if path.name != "cut.mid"}
        return [piece for piece in self.pieces.values() if digests.get(piece.path) == piece.digest]

    def night(self):
        """A day's events, a run that may be killed, and a run that ends. Returns what is wrong."""
        self.written, self.expected = set(), []
        self.answer()
        if self.rng.random() < 0.25:
            shutil.rmtree(INBOX)
            INBOX.mkdir()
        events = [self.deliver] * 4 + [self.deliver_cleanly, self.resend_anothers, self.describe_late, self.litter]
        for _ in range(self.rng.randrange(5)):
            self.rng.choice([*events, self.instruct, self.instruct])(self.rng.choice(list(SENDERS)))
        present = self.present()
        for piece in present:
            piece.arrived = True
        if self.folders and self.rng.random() < 0.3:
            steps = run_forked(lambda: melscreen("run", "job.toml"), kill_at_step=self.rng.randrange(self.steps))
            self.counts["kills"] += steps is None
            self.steps = steps or self.steps + 10
        code = melscreen("run", "job.toml")
        self.read_results()
        before, self.works = self.works, self.read_catalog()
        self.note_owners(before)
        return [
            *self.changes_unasked(before, present),
            *self.losses(before),
            *self.broken_promises(code),
            *self.cases(),
        ]

    def read_results(self):
        new = sorted(set(RESULTS.glob("2*")) - self.folders, key=lambda path: (path.name[:10], len(path.name), path))
        self.folders |= set(new)
        for folder in new:
            self.screened |= {r["digest"] for r in rows_in(folder / "receipts.csv") if r["outcome"] == "screened"}
            for row in rows_in(folder / "hits.csv"):
                self.listed.add(parse_review_key(row["review_key"]).pair)
                if (row["status"], row["flagged"]) == ("open", "true"):
                    self.open_hits |= {row["query_digest"], row["work_digest"]}
        self.waiting = rows_in(new[-1] / "waiting.csv") if new else []

    def note_owners(self, before):
        """A work belongs to the folder that it first came from, under whatever id. Several may have the same notes."""
        gone = {(one.digest, one.source): self.owners.get(id) for id, one in before.items() if id not in self.works}
        for id in self.works.keys() - before.keys():
            one = self.works[id]
            folder = Path(one.source).parent.name
            self.owners[id] = gone.get((one.digest, one.source), "" if folder == INBOX.name else folder)

    def changes_unasked(self, before, present):
        def facts(one):
            return one and (one.digest, one.metadata.writers)

        in_the_inbox = {piece.digest for piece in present}
        for id, old in before.items():
            if facts(old) == facts(self.works.get(id)):
                continue
            self.counts["changes"] += 1
            kept = old.digest in {one.digest for one in self.works.values()}
            if id not in self.licences and not (kept and not old.metadata.writers and old.digest in in_the_inbox):
                yield f"{id} changed unasked"
            elif not kept and old.digest in self.pieces:
                self.pieces[old.digest].excused = True
        self.licences &= {item["id"] for item in self.waiting}

    def losses(self, before):
        registered = {one.digest for one in self.works.values()}
        shown = {item["digest"] for item in self.waiting}
        for piece in self.pieces.values():
            if piece.arrived and not piece.excused and piece.digest not in registered | shown:
                piece.excused = True
                yield f"{piece.path} of {piece.writer} is neither registered nor shown as waiting"
        earlier = {one.digest: one for one in before.values()}
        for one in self.works.values():
            if one.digest in earlier:
                continue
            piece = self.pieces[one.digest]
            if one.digest not in self.screened:
                yield f"{one.id} is registered unscreened"
            source = earlier.get(piece.source.digest) if piece.source else None
            if source and not set(source.metadata.writers) & set(one.metadata.writers):
                self.counts["copies"] += 1
                yield from [f"{one.id} is a copy with no open hit"] * (one.digest not in self.open_hits)

    def cases(self):
        """Check the queue, and escalate some of it."""
        store = Cases.open("catalog")
        yield from (f"{pair} has no case" for pair in self.listed - store.find(self.listed).keys())
        self.listed, queue = set(), store.queue().cases
        yield from ["a pair has two cases"] * (len({case.pair.undirected() for case in queue}) < len(queue))
        yield from ["a case is lost"] * bool(self.histories.keys() - {case.number for case in queue})
        for case in queue:
            before, texts = self.histories.get(case.number, History()), [one.text for one in case.history if one.text]
            if case.history[: len(before)] != before or len(set(texts)) < len(texts):
                yield f"the history of case {case.number} was changed or doubled"
            if before.decision not in ("", case.decision):
                yield f"case {case.number} is no longer escalated"
            if not before and case.number % 2:
                case = store.decide(case.view, "Reviewer", "escalate").case
            self.histories[case.number] = case.history
        self.counts["cases"] = len(queue)

    def broken_promises(self, code):
        for one in self.works.values():
            if one.metadata.public_domain or (one.metadata.registered or date.max).year < 2000:
                yield f"a claim of {one.id} counts as a fact"
        if self.waiting and code != 3:
            yield f"the exit code is {code} while something waits"
        for promise, holds in self.expected:
            with contextlib.suppress(KeyError):
                if holds():
                    continue
            yield f"it is not true that {promise}"


def trial(nights, seed):
    office = Office(seed)
    faults = [f"night {night}: {fault}" for night in range(1, nights + 1) for fault in office.night()]
    return {"faults": faults, "pieces": sum(piece.arrived for piece in office.pieces.values()), **office.counts}


def outcome(nights, seed=0):
    return in_new_process(__spec__.name, nights, seed)


def rows(nights=NIGHTS):
    found = Counter(outcome(nights))
    print(*found["faults"], sep="\n", file=sys.stderr)
    events = ", ".join(
        f"{found[name]:,} {name}" for name in ("pieces", "copies", "changes", "answers", "cases", "kills")
    )
    return [
        (
            f"Pieces lost or unscreened, and works changed unasked, in {nights} nights ({events})",
            len(found["faults"]),
            "0",
        )
    ]


if __name__ == "__main__":
    if not serve(trial):
        print_rows(rows(*map(int, sys.argv[1:])))
