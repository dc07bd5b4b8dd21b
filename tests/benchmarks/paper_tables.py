"""Regenerates the figures of docs/papers.md: python -m tests.benchmarks.paper_tables"""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.reading.sources import find_sources, read_sources
from screening.workflows.evaluate import measure
from screening.workflows.groups import Groups, read_groups
from screening.works import Batch
from tests.benchmarks.page import DOCS, table
from tests.conftest import DATA

PAGE = DOCS / "papers.md"
MARKER = "<!-- Everything below is written by python -m tests.benchmarks.paper_tables -->"
BEST = ("paper length=7 overlap=0.3", "paper length=5 overlap=0.8")

# What He et al. print: a setting, then the mean index and the accuracy on set 1 and on set 2.
SWEEPS = {
    ("Table 2: segment length", "length"): """
        4 3.39 .3889 4.39 .7317 | 5 3.56 .5 4.41 .7560 | 6 2.16 .6111 4.92 .6341 | 7 1.11 .9445 4.80 .6585 |
        8 1.83 .7222 4.80 .6098 | 9 3.0 .4445 5.0 .5610 | 10 3.28 .5 5.19 .5366 | 11 2.89 .4444 6.19 .4878 |
        12 4.72 .4444 6.41 .4878""",
    ("Table 3: overlap", "overlap"): """
        0.0 2.50 .6667 3.80 .5122 | 0.1 2.50 .6667 3.80 .5122 | 0.2 1.61 .7778 4.61 .5854 | 0.3 1.11 .9444 4.61 .5854 |
        0.4 1.11 .9444 5.05 .6829 | 0.5 2.50 .6667 5.05 .6829 | 0.6 1.44 .7222 4.68 .6341 | 0.7 1.44 .7222 4.68 .6341 |
        0.8 1.5 .8333 4.41 .7561 | 0.9 1.17 .8333 4.41 .7561""",
    ("Table 4: duration weight", "duration-weight"): """
        0.0 1.11 .9444 4.41 .7561 | 0.1 1.61 .7222 4.39 .7317 | 0.2 2.16 .5556 4.41 .7073 | 0.3 2.67 .50 4.29 .7073 |
        0.4 2.77 .50 4.24 .7073 | 0.5 3.89 .50 4.21 .7073 | 0.6 3.56 .50 4.29 .7073 | 0.7 3.83 .50 4.24 .7317 |
        0.8 3.94 .50 4.29 .7317""",
    ("Table 5: downbeat weight", "cost=unit downbeat-weight"): """
        1.2 1.83 .6667 4.65 .7561 | 1.3 1.78 .6111 4.68 .7561 | 1.4 1.72 .6667 4.58 .7561 | 1.5 1.72 .6667 4.48 .7561 |
        1.6 1.72 .6667 4.56 .7317 | 1.7 1.67 .6667 4.48 .7317 | 1.8 1.67 .6667 4.46 .7317 | 2 1.67 .6667 4.43 .7317 |
        2.5 1.72 .6667 4.48 .7317 | 3 1.77 .6667 4.44 .7317""",
}
VARIANTS = {
    "cost=unit whole=true": "4.17 .3889 5.87 .6829",
    "cost=unit": "2.11 .6111 4.85 .7553",
    "cost=unit downbeat-weight=1.2": "1.83 .6667 4.65 .7561",
    "cost=distance": "1.11 .9445 4.41 .7561",
    "cost=distance downbeat-weight=1.2": "1.67 .8889 4.49 .7317",
    "pitch=absolute cost=consonance": "2.00 .6667 8.34 .6829",
    "pitch=absolute cost=consonance downbeat-weight=1.2": "1.94 .6111 7.97 .6829",
}
RIVALS = [
    ("sum-common", ("sum-common",) * 2, "1.44 .7222 6.75 .6585"),
    ("ukkonen (length=3 on set 1)", ("ukkonen length=3", "ukkonen"), "1.39 .7222 6.68 .7073"),
    ("tfidf", ("tfidf",) * 2, "1.33 .7778 6.39 .7073"),
    ("tversky", ("tversky",) * 2, "1.28 .7778 6.26 .6585"),
    ("paper", BEST, "1.11 .9445 4.41 .7561"),
]
RULES = [
    *("", "mismatch=1 gap=2", "cost=unit", "cost=consonance mismatch=1"),
    *(f"pitch={pitch}" for pitch in ("directed", "exact", "modulo", "absolute")),
    *("duration-weight=0", "duration=absolute", "duration=contour", "rests=false"),
    *("downbeat-weight=1", "passing-weight=0.6", "peak-weight=1.5"),
    *(f"normalise={way}" for way in ("chance", "mean", "shorter")),
]


def section(title, header, rows):
    return f"### {title}\n\n{table(header, rows)}"


def works_in(path):
    return list(read_sources(find_sources([path])[0])[0])


def catalog_of(works, folder, runner):
    changes.add(folder, [Batch.of(works)], runner=runner)
    return Snapshot.open(folder)


def labelled_set(path, folder, runner):
    """A function that gives a method's results on one of the paper's sets. A file's name starts with its case."""
    works = works_in(path)
    groups = Groups({work.id: work.id.split("_")[0] for work in works}, {}) if path.is_dir() else read_groups([path])[0]
    snapshot = catalog_of(works, folder / path.name, runner)
    return lambda spec: measure(snapshot, works, groups, method=spec, exhaustive=True, runner=runner).results


def beside(sets, name, specs, printed):
    """A row of the paper's figures and ours. The paper cuts some means off after two decimals and rounds others."""
    figures, cells = [float(text) for text in printed.split()], [f"`{name}`"]
    for results_of, spec, index, accuracy in zip(sets, specs, figures[::2], figures[1::2], strict=True):
        results = results_of(spec)
        ours, first = fmean(sum(o.right_ranks) for o in results), sum(o.rank == 1 for o in results)
        theirs = round(accuracy * len(results))
        mark = "**" * (abs(ours - index) > 0.01 or first != theirs)
        cells += [f"{index:.2f} / {theirs}", f"{mark}{ours:.2f} / {first}{mark}"]
    return cells


def printed_tables(sets):
    def of_paper(options, printed):
        return options, [f"{best} {options}" for best in BEST], printed

    tables = {
        title: [of_paper(f"{option}={value}", rest) for value, rest in (r.split(maxsplit=1) for r in rows.split("|"))]
        for (title, option), rows in SWEEPS.items()
    }
    tables["Table 6: parts of the method"] = [of_paper(*row) for row in VARIANTS.items()]
    tables["Table 7: other methods"] = RIVALS
    header = ["Setting", "Set 1, paper", "Set 1, ours", "Set 2, paper", "Set 2, ours"]
    return [section(title, header, [beside(sets, *row) for row in rows]) for title, rows in tables.items()]


def evaluated(title, sets):
    def cell(results):
        return f"{fmean(o.rank for o in results):.2f} / {sum(o.rank == 1 for o in results)} of {len(results)}"

    specs = [*BEST, "sum-common", "ukkonen", "tfidf", "tversky", "align"]
    return section(title, ["Method", "Set 1", "Set 2"], [[f"`{s}`", *(cell(of(s)) for of in sets)] for s in specs])


def align_rules(folder, runner):
    """Change one rule at a time, on a sample that is small enough to run them all in two minutes."""
    names = ("court", "families", "versions", "borrowings", "background")
    paths = [DATA / "melodies" / f"{name}.parquet" for name in names]
    groups = read_groups(paths)[0]
    court, families, versions, borrowings, background = map(works_in, paths)
    songs, borrowings = sorted({groups.by_id[work.id] for work in versions})[::14], borrowings[::11]
    versions = [work for work in versions if groups.by_id[work.id] in songs]
    sources = {groups.by_id[work.id] for work in borrowings}
    background = [work for k, work in enumerate(background) if k % 14 == 0 or groups.by_id[work.id] in sources]
    snapshot = catalog_of(court + families + versions + background, folder / "sample", runner)
    columns = [
        ("Court, first / top ten", court, ("first", "top_ten")),
        ("Families, MAP", families[::2], ("map",)),
        ("Versions, MAP", versions[::2], ("map",)),
        ("Borrowings, top ten", borrowings, ("top_ten",)),
    ]

    def cell(rule, queries, wanted):
        found = measure(snapshot, queries, groups, method=f"align {rule}", exhaustive=True, runner=runner).measures()
        return " / ".join(f"{found[name]:.2f}" for name in wanted)

    header = ["Change", *(f"{title} ({len(queries)} queries)" for title, queries, _ in columns)]
    rows = [[f"`{rule}`" if rule else "none", *(cell(rule, *column[1:]) for column in columns)] for rule in RULES]
    return section(f"The rules of `align`, among {snapshot.works:,} works", header, rows)


def main():
    with TemporaryDirectory() as temporary, Runner(Cluster(workers=1)) as runner:
        folder = Path(temporary)
        scored = [labelled_set(DATA / "paper" / f"set{k}.parquet", folder, runner) for k in (1, 2)]
        midi = [labelled_set(DATA / "paper" / "midi" / f"set{k}", folder, runner) for k in (1, 2)]
        tables = [
            *printed_tables(scored),
            evaluated("The scored notes, as `evaluate` counts ranks", scored),
            evaluated("The whole MIDI files, as `evaluate` counts ranks", midi),
            align_rules(folder, runner),
        ]
    prose = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(f"{prose}{MARKER}\n\n" + "\n".join(tables), encoding="utf-8")


if __name__ == "__main__":
    main()
