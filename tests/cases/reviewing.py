"""What the tests of cases and of `review` share."""

from screening.cases import lookup
from screening.cases.store import Cases
from screening.catalog.snapshot import Snapshot
from screening.report.hits_csv import write_hits
from tests.hits import read_csv, save_csv, screening


def later(catalog, found):
    """A hit as the next screening would show it."""
    return lookup.decisions(Snapshot.open(catalog), [found.query]).apply(found)


def sheet(catalog, hits, *edits, name="hits.csv", **saving):
    """Today's CSV of these hits, with each row edited and saved."""
    path = catalog.parent / name
    write_hits(screening(*(later(catalog, one) for one in hits)), path)
    return save_csv(path, [row | edit for row, edit in zip(read_csv(path), edits, strict=True)], **saving)


def events(catalog):
    cases = Cases.open(catalog).queue().cases
    return [(event.kind, event.who, event.decision, event.text) for case in cases for event in case.history]
