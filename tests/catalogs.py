"""Small catalogs for tests."""

from screening.catalog import changes, versions
from screening.catalog.snapshot import Snapshot
from screening.works import Batch
from tests.music import tune, work


def songs(seeds, **metadata):
    return [work(f"song-{seed}", tune(seed), **metadata) for seed in seeds]


def add(catalog, works, **options):
    return changes.add(catalog, [Batch.of(works)], **options)


def stored(catalog, version=None):
    """The ids and digests of a version's works, sorted. A doubled work shows twice."""
    with Snapshot.open(catalog, version) as snapshot:
        return listed(one for batch in snapshot.batches() for one in batch)


def listed(works):
    return sorted((one.id, one.digest) for one in works)


def litter(catalog):
    """The shards, record files and drafts that no retained version names."""
    named = set()
    for version in versions.retained(catalog):
        with Snapshot.open(catalog, version) as snapshot:
            for folder, file in snapshot.manifest.files(snapshot.path):
                named |= {folder.name, file.name}
    found = [*catalog.glob("shards/*"), *catalog.glob("records/*"), *catalog.glob("manifests/*.tmp")]
    return [path for path in found if path.name not in named]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def hits_of(screened):
    """All that identifies the hits of a screening."""
    return [(hit.query_id, hit.rank, hit.work_id, hit.score, hit.evalue) for one in screened for hit in one.hits]
