from itertools import count

import pytest

from screening.cases.logins import Logins
from screening.cases.store import Cases
from tests.arrangements import accompaniment, arranged, sung, work_of
from tests.hits import hit, screening
from tests.music import tune, work
from tests.serving import Server
from tests.workflows.office import Office, copy_of

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """After one night, with a copy, a claim and three things that wait. Two works quote the copied one."""
    office = Office(tmp_path_factory.mktemp("office"))
    office.add(arranged("band", 7), work(f"../{MARKUP}?#", copy_of(100, 300), title=MARKUP))
    for name, melody in (("copy", copy_of(100, 1)), ("claim", tune(2)), ("taken", tune(3))):
        office.receive(f"member/{name}.mid", melody)
    rows = "copy.mid,N-1,A copy,", "claim.mid,N-2,A claim,1990-01-01", "taken.mid,old-1,Taken,"
    office.describe(*rows, name="member/rows.csv", header="file,id,title,registered")
    office.instruct("withdraw,old-2,,,", name="member/orders.csv")
    (office.inbox / "member" / "broken.mid").write_text("no music")
    office.night = office.run().folder.name
    office.cover = work_of("cover", sung(99), accompaniment(7))
    return office


@pytest.fixture(scope="session")
def server(office):
    with Server(office.catalog, "--workers", 1, "--nights", office.folder / "results") as server:
        yield server


@pytest.fixture
def client(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="session")
def numbers():
    return count(1000, 2)


@pytest.fixture
def new_login(office, numbers):
    """Makes a login, and gives its name and token."""
    return lambda **role: (name := f"Reviewer {next(numbers)}", Logins(office.catalog).make(name, **role))


@pytest.fixture
def new_case(office, numbers):
    """Files a case that no other test uses."""

    def file(**changes):
        seed = next(numbers)
        return Cases.open(office.catalog).file(screening(hit(f"new-{seed}", f"source-{seed}", seed=seed, **changes)))[0]

    return file
