"""The real server: how fast it screens, its queue among many cases, and clients that decide while it is killed.

python -m tests.benchmarks.server [screening] [queue] [kills]
"""

import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import httpx

from screening import Catalog, read
from screening.cases.database import move
from screening.cases.history import Kind
from screening.cases.logins import Logins
from screening.cases.store import Cases
from tests import postgres
from tests.benchmarks.cases import CASES, fill, overwritten, seconds
from tests.benchmarks.page import print_rows
from tests.catalogs import add
from tests.conftest import DATA
from tests.hits import hit, screening
from tests.music import midi_bytes
from tests.serving import Server

CLIENTS, KILLS, MELODIES = 8, 10, 300
PAGES = {
    "the first page": "/",
    "open and flagged": "/?status=open&flagged=true",
    "words in ids and titles": "/?text=song+77",
    "the last page": f"/?offset={CASES - 50}",
}


def review(server, name, token, acknowledged, stop):
    """Decide until told to stop. A request that gets no answer is sent again, as it was."""
    rng = random.Random(name)
    with server.client(token) as client:

        def answered(*request, **content):
            while True:
                try:
                    if (answer := client.request(*request, **content)).status_code != 429:
                        return answer
                except httpx.TransportError:
                    pass
                time.sleep(0.1)

        for turn in count():
            if stop.is_set():
                return
            case = answered("GET", f"/api/cases/{rng.randint(1, 3)}").json()
            decision = rng.choice(["escalate", "dismissed"])
            said = {"review_key": case["review_key"], "decision": decision, "comment": f"{name} {turn}"}
            answer = answered("POST", f"/api/cases/{case['case']}/decision", json=said)
            assert answer.status_code in (200, 409), answer.text
            acknowledged.append((case["case"], name, decision, said["comment"], answer.status_code))


def deciding_at_once(catalog, kills=KILLS):
    """What went wrong, and how many decisions were acknowledged."""
    cases, rng, acknowledged, stop = Cases.open(catalog), random.Random(0), [], threading.Event()
    cases.file(screening(*(hit(f"new-{seed}", seed=seed) for seed in (1, 3, 5))))
    tokens = {name: Logins(cases.catalog).make(name) for name in (f"reviewer-{k}" for k in range(CLIENTS))}
    with Server(catalog, "--workers", 1) as server, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(review, server, *login, acknowledged, stop) for login in tokens.items()]
        for _ in range(kills):
            wanted = len(acknowledged) + rng.randint(10, 30)
            while len(acknowledged) < wanted and not any(client.done() for client in clients):
                time.sleep(0.003)
            server.kill()
            server.start()
        stop.set()
        for client in clients:
            client.result()
    histories = {case.number: case.history for case in cases.queue().cases}
    stored = [
        (number, ruling.who, ruling.decision, comment.text, 200 if ruling.kind == Kind.DECIDED else 409)
        for number, history in histories.items()
        for ruling, comment in zip(
            history.of_kind(Kind.DECIDED, Kind.CONFLICT), history.of_kind(Kind.COMMENTED), strict=True
        )
    ]
    faults = [f"{one} is lost" for one in set(acknowledged) - set(stored)]
    faults += ["one is stored twice"] * (len(stored) > len(acknowledged))
    return faults + [fault for history in histories.values() for fault in overwritten(history)], len(acknowledged)


def on_both_databases(measure, folder):
    def on(name, database):
        add(catalog := folder / name, [hit().work])
        move(catalog, database)
        return [(f"{name}: {what}", *figures) for what, *figures in measure(catalog)]

    found = on("SQLite", "sqlite")
    if postgres.INITDB:
        with postgres.server() as new_database:
            found += on("PostgreSQL", new_database())
    return found


def kill_rows(catalog):
    faults, acknowledged = deciding_at_once(catalog)
    what = f"{acknowledged:,} acknowledged decisions of {CLIENTS} HTTP clients, with {KILLS} kills of the server"
    yield f"lost, doubled or overwritten of {what}", len(faults), "0"


def queue_rows(catalog):
    fill(catalog)
    with Server(catalog, "--workers", 1) as server, server.client(Logins(catalog).make("Reviewer")) as client:
        client.post("/api/screen", data={"id": "old"}).raise_for_status()  # Now the worker is idle.
        client.get("/").raise_for_status()
        for name, page in PAGES.items():
            before = sum(server.process.cpu_times()[:2])
            took = seconds(lambda page=page: client.get(page).raise_for_status())
            used = (sum(server.process.cpu_times()[:2]) - before) / 5
            yield f"the desk's queue of {CASES:,} cases: {name}", f"{took:.2f} s ({used:.2f} s of CPU)", "0.5 s"


def screening_rows(folder):
    """The melodies are the borrowings, so most have hits, with passages and prior art. The catalog has cases."""
    with Catalog.create(folder / "catalog") as catalog:
        catalog.add(DATA / "melodies" / "background.parquet")
    token = Logins(Cases.open(folder / "catalog").catalog).make("Gate")
    works = random.Random(0).sample(list(read(DATA / "melodies" / "borrowings.parquet")), MELODIES)
    files = [midi_bytes(work.lines[0]) for work in works]
    with Server(folder / "catalog") as server, server.client(token) as client, ThreadPoolExecutor(CLIENTS) as pool:

        def screen(content):
            start = time.perf_counter()
            client.post("/api/screen", files={"file": ("new.mid", content)}).raise_for_status()
            return time.perf_counter() - start

        def cpu():
            processes = [server.process, *server.process.children(recursive=True)]
            return sum(sum(process.cpu_times()[:4]) for process in processes)

        list(pool.map(screen, files[:40]))
        before, start = cpu(), time.perf_counter()
        list(pool.map(screen, files))
        took, used = time.perf_counter() - start, cpu() - before
        alone = statistics.median(map(screen, files[:100]))
    yield f"Melodies screened a second, by {CLIENTS} clients on the server's two cores", f"{MELODIES / took:.0f}", "30"
    yield "The server's CPU time for each", f"{1000 * used / MELODIES:.0f} ms", ""
    yield "Median time of a request to an idle server", f"{1000 * alone:.0f} ms", "100 ms"


SECTIONS = {
    "screening": screening_rows,
    "queue": partial(on_both_databases, queue_rows),
    "kills": partial(on_both_databases, kill_rows),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            print_rows(list(SECTIONS[section](Path(scratch))))
