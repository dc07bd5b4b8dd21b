"""Measures the tables of docs/performance.md.

    python -m tests.benchmarks.performance [SECTION...]

It needs 6 GB of scratch space. MELSCREEN_SCRATCH names a folder in which its catalogs are kept for a later run.
"""

import csv
import json
import math
import os
import platform
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import llvmlite.binding
import psutil

from screening import Catalog, Cluster, compare, read
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.workflows.spot_check import sample_of
from tests import music
from tests.benchmarks import accuracy, checking, filler, growth, kills, memorisation, nights, published, reading, report
from tests.benchmarks.machine import best_seconds, melscreen, python, resident
from tests.benchmarks.page import TARGETS, regenerate, table
from tests.conftest import DATA

TEMPORARY = TemporaryDirectory(prefix="melscreen-performance-")
SCRATCH = Path(os.environ.get("MELSCREEN_SCRATCH", TEMPORARY.name))
BACKGROUND, BORROWINGS, COURT = map(accuracy.path, ("background", "borrowings", "court"))
REAL, MILLION = 36_520, 1_000_000
SMALL_FILE, LARGE_FILE = DATA / "generated" / "folk-rnn-07.mid", DATA / "arrangements" / "band-011.mid"
AUDITED_WORKS = 50
WORKER_CAP = 1 << 30
SCAN_OPERATIONS, EXACT_OPERATIONS = 50, 290
"""Vector operations for 64 and for 16 cells, counted in the source. The exact stage makes four alignments."""


def fresh(name):
    shutil.rmtree(SCRATCH / name, ignore_errors=True)
    return SCRATCH / name


def tables_of(works):
    """The background, and synthetic filler up to so many works."""
    folder = SCRATCH / f"filler-{works}"
    if not folder.exists():
        filler.write(folder, works - REAL)
    return BACKGROUND, folder


def catalog_of(works):
    if not (SCRATCH / f"catalog-{works}").exists():
        melscreen("add", SCRATCH / f"catalog-{works}", *tables_of(works)[: 1 + (works > REAL)])
    return SCRATCH / f"catalog-{works}"


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@cache
def screened(works, *options, queries=BORROWINGS):
    """The cost of a screening, and the rows of its CSV."""
    cost = melscreen("screen", catalog_of(works), queries, "--out", SCRATCH / "hits.csv", *options)
    with (SCRATCH / "hits.csv").open(encoding="utf-8-sig", newline="") as file:
        return cost, list(csv.DictReader(file))


def sources_found(rows):
    groups = accuracy.groups_for("borrowings")
    wanted = {work.id: groups.of(work.id, work.source) for work in accuracy.works("borrowings")}
    right = [row for row in rows if groups.of(row["work_id"], str(BACKGROUND)) == wanted[row["query_id"]]]
    return {row["query_id"] for row in right}, {row["query_id"] for row in right if float(row["evalue"]) <= 0.01}


def gigabytes(count):
    return f"{count / 1e9:.2f} GB"


def hardware():
    cores, memory = psutil.cpu_count(), psutil.virtual_memory().total
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "faiss-cpu", "distributed", "pyarrow"))
    processor = f"{platform.machine()} ({llvmlite.binding.get_host_cpu_name()})"
    software = f"Python {platform.python_version()}, {libraries}"
    return f"{cores} shared cores of {processor}, with {memory / 2**30:.0f} GiB. {software}.\n"


def write_inbox(folder, count):
    """New works as MIDI files: the borrowings and the outsiders, then synthetic ones."""
    works = [*accuracy.works("borrowings"), *accuracy.works("outsiders")]
    works += read(filler.write(fresh("new"), count - len(works), seed=1, prefix="new")[0])
    for number, work in enumerate(works):
        line = work.lines[0]
        gaps = [*(line.onset[1:] - line.onset[:-1]), line.duration[-1]]
        music.write_midi(folder / f"{number}.mid", music.line(line.pitch, [round(gap * 48) / 48 for gap in gaps]))


def night(catalog):
    folder = fresh("night")
    shutil.copytree(catalog, folder / "catalog", copy_function=os.link)
    write_inbox(folder / "inbox", 1000)
    (folder / "job.toml").write_text('job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\n')
    return melscreen("run", folder / "job.toml")


def scale():
    melscreen("demo", cwd=SCRATCH)  # Compiles the kernels.
    tables = tables_of(MILLION)
    added = melscreen("add", fresh(f"catalog-{MILLION}"), *tables)
    small, tenth, large = (screened(works)[0] for works in (REAL, MILLION // 10, MILLION))
    top_ten, rows = screened(MILLION, "--max-evalue", "inf")
    alone = screened(MILLION, "--workers", 1)[0]
    many = filler.write(fresh("many"), 2000, seed=3, prefix="query")[0]
    one_worker, two_workers = (screened(MILLION, "--workers", count, queries=many)[0].seconds for count in (1, 2))
    catalog, one = Catalog.open(catalog_of(MILLION)), music.write_midi(SCRATCH / "one.mid", music.tune(1, 170))
    each = median(best_seconds(lambda q=query: catalog.check(q), 1) for query in accuracy.works("borrowings")[::10])
    court, pairs = ("--exhaustive", "--workers", 1), REAL * len(accuracy.works("court"))
    exhaustive = [screened(REAL, *court, *more, queries=COURT)[0].seconds for more in ((), ("--max-evalue", "inf"))]
    rows = [
        ("600 borrowings against the background", f"{600 / small.seconds:.0f} queries/s", "40"),
        (
            "The same against 1,000,000 works",
            f"{600 / large.seconds:.1f} queries/s, {gigabytes(large.bytes)}",
            "15, 6 GB",
        ),
        (
            "The same with `--max-evalue inf`",
            f"{600 / top_ten.seconds:.1f} queries/s; source in the top ten for {len(sources_found(rows)[0]) / 600:.3f}",
            "0.93",
        ),
        ("Time at 1,000,000 works over that at 100,000", f"{large.seconds / tenth.seconds:.2f}x", "at most 2x"),
        (
            "`add` of 1,000,000 works from tables",
            f"{added.seconds:.0f} s, {gigabytes(added.bytes)}; {gigabytes(disk_bytes(catalog_of(MILLION)))} on disk",
            "15 min, 6 GB; 3 GB",
        ),
        (
            "A night of 1,000 MIDI files at that size, with its report",
            f"{night(catalog_of(MILLION)).seconds:.0f} s",
            "180 s",
        ),
        (
            "One query at that size: a new process / an open catalog (median)",
            f"{best_seconds(lambda: melscreen('screen', catalog_of(MILLION), one)):.2f} s / {each * 1000:.0f} ms",
            "3 s / 150 ms",
        ),
        *checking.rows(catalog_of(MILLION)),
        (
            "`--exhaustive`, court set against the background, one core / with `--max-evalue inf`",
            " / ".join(f"{pairs / seconds:,.0f}" for seconds in exhaustive) + " work pairs/s",
            "300,000",
        ),
        (
            "Two workers against one at that size: the 600 borrowings / 2,000 synthetic queries",
            f"{alone.seconds / large.seconds:.2f}x / {one_worker / two_workers:.2f}x",
            "1.8x",
        ),
    ]
    return table(TARGETS, rows)


def million():
    catalog = Catalog.open(catalog_of(MILLION))
    listed, flagged = sources_found(screened(MILLION)[1])
    kept, of = accuracy.prefilter_recall(catalog, accuracy.works("borrowings")[::20])
    rows = [
        (
            "Borrowings whose source is listed by default / flagged",
            f"{len(listed) / 600:.3f} / {len(flagged) / 600:.3f}",
        ),
        ("Flagged hits of `--exhaustive` that the prefilter keeps, every 20th borrowing", f"{kept} of {of}"),
        (
            "Hits per outsider at evalue ≤ 10, 1, 0.1 and 0.01",
            ", ".join(accuracy.chance_hits(catalog, accuracy.works("outsiders"))),
        ),
    ]
    return table(TARGETS[:2], rows)


def peers():
    return table(TARGETS, [*published.speed_rows(), *report.speed_rows()])


def readers():
    return table(TARGETS, reading.speed_rows())


def commands():
    small, large, hits = fresh("small"), catalog_of(MILLION), SCRATCH / "timed.csv"
    long = music.write_table(SCRATCH / "long.parquet", {"long": music.tune(2, 50_000)})
    tunes, bands = sorted((DATA / "generated").glob("*.mid")), sorted((DATA / "arrangements").glob("band-*.mid"))
    copy = shutil.copytree(large, fresh("copy"), copy_function=os.link)
    cold = {"cwd": fresh("cold"), "NUMBA_CACHE_DIR": str(SCRATCH / "cold")}
    cold["cwd"].mkdir()

    def took(*arguments, **options):
        return f"{melscreen(*arguments, **options).seconds:.2f}"

    def call(function):
        return f"{best_seconds(function, 2):.4f}"

    rows = [
        ("`--help`", took("--help"), ""),
        ("`demo`: the first run after install, then again", took("demo", **cold), took("demo", **cold)),
        ("`add`: 64 tunes; 118 band files to a million works", took("add", small, *tunes), took("add", copy, *bands)),
        (
            "`screen`: one tune; 118 band files",
            took("screen", small, SMALL_FILE),
            took("screen", large, *bands, "--out", hits),
        ),
        ("`screen`: a piece of 50,000 notes", took("screen", small, long), took("screen", large, long)),
        ("`verify`: checksums; and those band files' hits", took("verify", small), took("verify", large, hits)),
        ("`review`: those hits", "", took("review", copy, hits)),
        (
            "`compare`: two tunes; 50,000 notes with themselves",
            took("compare", *tunes[:2]),
            took("compare", long, long),
        ),
        ("`inspect`: a tune; a band file", took("inspect", SMALL_FILE), took("inspect", LARGE_FILE)),
        ("`info`, with its spot check", took("info", small), took("info", large)),
        ("`info` again", took("info", small), took("info", large)),
        ("`remove`: one work", took("remove", small, tunes[0].stem), took("remove", copy, "synthetic:0000007")),
        ("`compact --purge`", took("compact", small, "--purge"), took("compact", copy, "--purge")),
        ("`reindex`: 63 tunes; the background", took("reindex", small), took("reindex", catalog_of(REAL))),
        (
            "`evaluate`: 18 melodies; 138 in the background",
            took("evaluate", accuracy.path("set1")),
            took("evaluate", COURT, "--background", BACKGROUND),
        ),
        ("API `Catalog.open`", call(lambda: Catalog.open(small)), call(lambda: Catalog.open(large))),
        ("API `read`: a tune; a band file", call(lambda: read(SMALL_FILE)), call(lambda: read(LARGE_FILE))),
        (
            "API `compare`: two tunes; two band files",
            call(lambda: compare(*tunes[:2])),
            call(lambda: compare(*bands[:2])),
        ),
        ("API `check`: a tune", *(call(lambda c=Catalog.open(one): c.check(SMALL_FILE)) for one in (small, large))),  # noqa: B008
    ]
    return table(("Seconds for", "Small", "Large"), rows)


def stages():
    features = llvmlite.binding.get_host_cpu_features().flatten().replace("+avx512", "-avx512")
    narrow = {"NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(fresh("narrow")), "FAISS_SIMD_LEVEL": "AVX2"}
    on, off = (
        json.loads(python("-m", "tests.benchmarks.kernels", catalog_of(REAL), **env).output) for env in ({}, narrow)
    )
    limits = {
        "scan": (
            "Cheap alignment, cells",
            on["vectors"] * 64 / SCAN_OPERATIONS,
            f"{SCAN_OPERATIONS} vector operations for 64",
        ),
        "exact": (
            "Exact stage, cells",
            on["vectors"] * 16 / EXACT_OPERATIONS,
            f"{EXACT_OPERATIONS} vector operations for 16",
        ),
        "postings": ("Posting lists, entries", on["memory"] / 10, "10 bytes moved for each"),
    }
    rows = [
        (
            what,
            f"{on[name] / 1e6:,.0f}",
            f"{off[name] / 1e6:,.0f}",
            f"{limit / 1e6:,.0f}: {why}",
            f"{on[name] / limit:.0%}",
        )
        for name, (what, limit, why) in limits.items()
    ]
    rows.append(("FAISS, segments looked up", f"{on['faiss'] / 1e6:.2f}", f"{off['faiss'] / 1e6:.2f}", "", ""))
    return table(("Millions a second", "Measured", "AVX-512 off", "Limit", "Share of the limit"), rows)


def sizing():
    queries, costs = accuracy.works("borrowings")[:100], {}
    for works in (MILLION // 10, MILLION):
        catalog = Catalog.open(catalog_of(works), cluster=Cluster(workers=1))
        costs[len(catalog.snapshot.shards)] = best_seconds(lambda c=catalog: c.screen(queries), 2) / len(queries)
    (few, quick), (shards, slow) = costs.items()
    per_shard = (slow - quick) / (shards - few)
    with Runner(Cluster(workers=2)) as runner:
        per_task = best_seconds(lambda: list(runner.map(abs, range(200), seconds=10))) / 200
    fixed, disk = quick - few * per_shard, disk_bytes(catalog_of(MILLION))
    rows = []
    for millions in (1, 10, 100):
        seconds = fixed + millions * shards * per_shard, millions * slow
        cores = math.ceil(max(seconds) * 100_000 / (8 * 3600))
        rows.append(
            (
                f"{millions} million",
                millions * shards,
                f"{millions * disk / 1e9:.1f} GB",
                "{:.2f} to {:.2f}".format(*sorted(seconds)),
                cores,
            )
        )
    model = (
        f"A query takes one core {fixed * 1000:.0f} ms, and {per_shard * 1000:.1f} ms more for each shard. "
        f"A task costs Dask {per_task * 1000:.1f} ms, and lasts up to five seconds.\n\n"
    )
    return model + table(
        ("Works", "Shards", "Disk", "Core-seconds a query", "Cores for 100,000 queries in 8 hours"), rows
    )


def capped():
    """Real Dask workers, whose supervisor kills one that passes 95% of its cap."""
    with TemporaryDirectory() as folder:
        dask, address = [sys.executable, "-m", "dask"], Path(folder, "scheduler.json")
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            address,
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        scheduler = subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)
        limits = ["--nworkers", "2", "--nthreads", "1", "--memory-limit", str(WORKER_CAP)]
        workers = subprocess.Popen([*dask, "worker", *limits, *local], **quiet)
        try:
            time.sleep(8)
            before, peak = psutil.Process(workers.pid).children(recursive=True), 0
            with ThreadPoolExecutor(1) as pool:
                run = pool.submit(screened, MILLION, "--scheduler", json.loads(address.read_text())["address"])
                while not run.done():
                    peak = max(peak, *map(resident, before))
                    time.sleep(0.1)
            assert all(process.is_running() for process in before)
        finally:
            for process in (workers, scheduler):
                process.terminate()
                process.wait()
    cost, rows = run.result()
    return (
        f"Two `dask worker` processes, each capped at {gigabytes(WORKER_CAP)}, screened the 600 borrowings against the "
        f"{gigabytes(disk_bytes(catalog_of(MILLION)))} catalog in {cost.seconds:.0f} s. "
        f"The larger peaked at {gigabytes(peak)}. "
        f"The CSV {'equals' if rows == screened(MILLION)[1] else 'DIFFERS FROM'} that of a local run.\n"
    )


def audit():
    Catalog.create(catalog := fresh("audited")).add(sample_of(Snapshot.open(catalog_of(REAL)), AUDITED_WORKS))
    return table(TARGETS, memorisation.memory(catalog))


def upkeep():
    return table(TARGETS, [*growth.rows(every=4), *kills.rows()])


def intake():
    return table(TARGETS, nights.rows())


if __name__ == "__main__":
    SCRATCH.mkdir(exist_ok=True)
    sections = [hardware, scale, million, peers, readers, commands, stages, sizing, capped, upkeep, intake, audit]
    regenerate("performance.md", sections)
