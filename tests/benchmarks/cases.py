"""The queue among many cases, and reviewers who decide at once and are killed: on SQLite, and on PostgreSQL."""

import os
import random
import select
import signal
import statistics
import tempfile
import time
from dataclasses import asdict, replace
from datetime import date, timedelta
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from unittest.mock import patch

from screening.cases import tables
from screening.cases.database import move, transaction
from screening.cases.history import Event, Kind
from screening.cases.store import Cases
from tests import postgres
from tests.benchmarks.forks import in_new_process, serve
from tests.benchmarks.page import print_rows
from tests.catalogs import add
from tests.hits import hit, screening

CASES, KILLS, REVIEWERS = 100_000, 200, 8
PAGES = {
    "the first page": {},
    "open and flagged": {"status": "open", "flagged": True},
    "words in ids and titles": {"text": "song 77"},
    "one sender's, since a day, unassigned": {"sender": "sender-3", "since": date(2031, 6, 1), "assignee": ""},
    "the last page": {"offset": CASES - 50},
}


def fill(catalog, cases=CASES):
    """One filed case, and many made from it, of which a third are decided. They share its evidence."""
    (first,), rng = Cases.open(catalog).file(screening(hit())), random.Random(0)

    def made(number):
        day, evalue = date(2031, 1, 1) + timedelta(number * 365 // cases), 10 ** -rng.expovariate(0.3)
        case = replace(first, number=number, query_id=f"W-{number}", query_title=f"Song {number}", evalue=evalue)
        case = replace(case, flagged=evalue <= 0.01, day=day, night=str(day), sender=f"sender-{number % 40}")
        return case if number % 3 else case.after(Event(Kind.DECIDED, "Reviewer", "dismissed", revision=1))

    with transaction(catalog, write=True) as connection:
        for some in tables.chunks(map(made, range(2, cases + 1))):
            connection.execute(tables.cases.insert(), [case.row() for case in some])
            events = [asdict(e) | {"case": c.number, "number": n} for c in some for n, e in enumerate(c.history, 1)]
            connection.execute(tables.events.insert(), events)


def seconds(call):
    def once():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(5))


def review(cases, name, pipe):
    """Decide for ever, and tell the pipe of each decision that is acknowledged."""
    rng = random.Random(name)
    for turn in count():
        case = cases.get(rng.randint(1, 3))
        cases.decide(case.view, name, rng.choice(["escalate", "dismissed"]), f"{name} {turn}")
        os.write(pipe, f"{name} {turn}\n".encode())


def trial(kills):
    """Kill one of the reviewers every few decisions, and start another."""
    cases, rng, numbers = Cases.open(os.environ["CATALOG"]), random.Random(0), count()
    cases.file(screening(*(hit(f"new-{seed}", seed=seed) for seed in (1, 3, 5))))
    (told, pipe), heard = os.pipe(), b""

    def start():
        number = next(numbers)
        if not (child := os.fork()):
            try:
                review(cases, f"reviewer-{number}", pipe)
            finally:
                os._exit(1)
        return number, child

    def kill(child):
        os.kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    running, codes = [start() for _ in range(REVIEWERS)], []
    for round in range(1, kills + 1):
        while heard.count(b"\n") < 4 * round and select.select([told], [], [], 60)[0]:
            heard += os.read(told, 1 << 16)
        time.sleep(rng.uniform(0, 0.01))
        # The one who has just written is the likeliest to be writing again.
        writer = int(heard.split()[-2].rpartition(b"-")[2])
        place = next((place for place, (number, _) in enumerate(running) if number == writer), rng.randrange(REVIEWERS))
        codes.append(kill(running[place][1]))
        running[place] = start()
    codes += [kill(child) for _, child in running]
    os.close(pipe)
    with os.fdopen(told, "rb") as rest:
        acknowledged = (heard + rest.read()).decode().splitlines()
    histories = [case.history for case in cases.queue().cases]
    stored = [event.text for history in histories for event in history.of_kind(Kind.COMMENTED)]
    faults = [f"{text} is lost" for text in set(acknowledged) - set(stored)]
    faults += ["one is stored twice"] * (len(set(stored)) < len(stored))
    faults += ["a reviewer failed"] * (set(codes) != {-signal.SIGKILL})
    faults += [fault for history in histories for fault in overwritten(history)]
    conflicts = sum(len(history.of_kind(Kind.CONFLICT)) for history in histories)
    return {"faults": faults, "acknowledged": len(acknowledged), "conflicts": conflicts}


def overwritten(history):
    rulings = history.of_kind(Kind.DECIDED, Kind.CONFLICT)
    if [event.revision for event in rulings] != [event.revision for event in history.of_kind(Kind.COMMENTED)]:
        yield "a decision and its comment were not stored together"
    for earlier, later in pairwise(history.of_kind(Kind.DECIDED)):
        if later.decision != earlier.decision and later.seen < earlier.revision:
            yield f"{later.who} overwrote a decision unseen"


def deciding_at_once(catalog, kills=KILLS):
    with patch.dict(os.environ, CATALOG=str(catalog)):
        return in_new_process(__spec__.name, kills)


def measure(name, new_database, folder):
    for catalog in (folder / f"{name}-queue", folder / f"{name}-kills"):
        add(catalog, [hit().work])
        move(catalog, new_database())
    fill(folder / f"{name}-queue")
    cases = Cases.open(folder / f"{name}-queue")
    for page, filters in PAGES.items():
        took = seconds(partial(cases.queue, limit=50, **filters))
        yield f"{name}: 50 of {CASES:,} cases, with the counts: {page}", f"{took:.3f} s", "0.2 s"
    found = deciding_at_once(folder / f"{name}-kills")
    what = f"{found['acknowledged']:,} acknowledged decisions of {REVIEWERS} reviewers, with {KILLS} kills"
    yield f"{name}: lost, doubled or overwritten of {what}", len(found["faults"]), "0"


def rows():
    with tempfile.TemporaryDirectory() as folder:
        found = list(measure("SQLite", lambda: "sqlite", Path(folder)))
        if postgres.INITDB:
            with postgres.server() as new_database:
                found += measure("PostgreSQL", new_database, Path(folder))
    return found


if __name__ == "__main__":
    if not serve(trial):
        print_rows(rows())
