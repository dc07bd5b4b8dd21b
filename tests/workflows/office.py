"""A rights society's office in small, for the tests of the nightly job."""

import shutil
from datetime import date

from screening.catalog import changes, versions
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import run
from screening.workflows.nightly.waiting import Answer, settle
from screening.works import Batch
from tests.music import borrow, tune, work, write_midi
from tests.workflows.results import read

JOB = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\nsettle_seconds = 0\n'
OLD = {f"old-{k}" for k in range(8)}


class Office:
    """A catalog of eight works, an inbox, and a job."""

    def __init__(self, folder):
        self.folder, self.catalog, self.inbox = folder, folder / "catalog", folder / "inbox"
        self.inbox.mkdir()
        (folder / "job.toml").write_text(JOB)
        self.add(
            *(work(f"old-{k}", tune(100 + k), writers=(f"Writer {k}",), registered=date(2001, 1, 1)) for k in range(8))
        )

    def add(self, *works, replace=False):
        with Runner(Cluster(workers=1)) as runner:
            changes.add(self.catalog, [Batch.of(works)], replace=replace, runner=runner)

    def job(self, **keys):
        paths = {name: name for name in ("catalog", "inbox", "results")}
        keys = {"job": "nightly", "settle_seconds": 0, "cluster": {"workers": 1}} | paths | keys
        return NightlyJob.model_validate(keys, context=self.folder)

    def run(self, progress=lambda *_: None, **keys):
        return run.run_nightly(self.job(**keys), progress=progress)

    def receive(self, name, melody):
        return write_midi(self.inbox / name, melody)

    def describe(self, *rows, name="metadata.csv", header="file,id,title,writers"):
        (self.inbox / name).parent.mkdir(parents=True, exist_ok=True)
        (self.inbox / name).write_text("\n".join([header, *rows]))

    def instruct(self, *rows, name):
        self.describe(*rows, name=name, header="instruction,id,new_id,writers,file")

    def empty_inbox(self):
        shutil.rmtree(self.inbox)
        self.inbox.mkdir()

    def waiting(self, **keys):
        """Run a night, and give the reason for each file that its waiting.csv shows."""
        folder = self.run(**keys).folder
        return {row["file"]: row["reason"] for row in read(folder / "waiting.csv")} if folder else {}

    def settle(self, name, choice, id=""):
        return settle(self.catalog, [name], Answer(choice, id))

    def writers(self):
        return {id: "; ".join(one.metadata.writers) for id, one in self.registered().items()}

    def registered(self):
        with Snapshot.open(self.catalog) as snapshot:
            return {one.id: one for batch in snapshot.batches() for one in batch if one.id not in OLD}

    def screened(self):
        """Each id as often as a night's folder says that it was screened."""
        rows = [row for path in self.folder.glob("results*/*/receipts.csv") for row in read(path)]
        return sorted(row["id"] for row in rows if row["outcome"] == "screened")

    def assert_at_rest(self, **keys):
        version = versions.current(self.catalog)
        again = self.run(**keys)
        assert (again.folder, again.resumed, again.skipped, versions.current(self.catalog)) == (None, [], [], version)


def copies(folder):
    """The pairs that are far beyond chance."""
    return {(row["query_id"], row["work_id"]) for row in read(folder / "hits.csv") if float(row["evalue"]) < 1e-9}


def open_copies(folder):
    return copies(folder) & {(r["query_id"], r["work_id"]) for r in read(folder / "hits.csv") if r["status"] == "open"}


def copy_of(seed, host):
    return borrow(tune(host), tune(seed), notes=30)
