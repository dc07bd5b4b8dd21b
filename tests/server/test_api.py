"""What programs can do with a running server."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from screening import Catalog
from screening.cases.database import move
from screening.report.hits_json import screening_json
from tests.benchmarks.server import deciding_at_once
from tests.catalogs import add, songs
from tests.music import midi_bytes, tune, work, write_midi
from tests.singing import memo, mumble
from tests.workflows.office import copy_of


def screen(client, content, name="song.mid", **fields):
    return client.post("/api/screen", files={"file": (name, content)}, data=fields)


def decide(client, case, decision, comment="", **more):
    said = {"review_key": case["review_key"], "decision": decision, "comment": comment} | more
    return client.post(f"/api/cases/{case['case']}/decision", json=said)


def test_an_upload_gets_the_hits_that_the_command_line_gives(client, office, tmp_path):
    file = write_midi(tmp_path / "song.mid", copy_of(103, 5))
    found = screen(client, file.read_bytes()).json()
    with Catalog.open(office.catalog) as catalog:
        expected = json.loads(json.dumps(screening_json(catalog.screen(file))).replace(str(file), "song.mid"))
    assert found == expected | {"flagged": True}
    assert (found["hits"][0]["work_id"], found["hits"][0]["flagged"]) == ("old-3", True)
    assert not screen(client, midi_bytes(tune(6))).json()["flagged"]


def test_an_uploaded_recording_is_flagged_or_inconclusive_but_never_cleared_unheard(client):
    pytest.importorskip("av", reason="it needs the extra `audio`")
    copy, unheard = (screen(client, content, "memo.wav").json() for content in (memo(tune(103)), mumble()))
    assert (copy["flagged"], copy["hits"][0]["work_id"], copy["inconclusive"]) == (True, "old-3", [])
    assert "vocal stem" in unheard["inconclusive"][0]["reason"] == unheard["queries"][0]["inconclusive"]


def test_naming_a_file_as_the_work_that_it_copies_does_not_hide_the_hit(client, office):
    content = (office.inbox / "member" / "claim.mid").read_bytes()
    first = screen(client, content, "N-2.mid").json()["hits"][0]
    assert (first["work_id"], first["flagged"], first["rank"]) == ("N-2", True, 1)


def test_a_new_version_is_picked_up_and_an_idle_server_holds_no_old_one(server, client, office):
    content = midi_bytes(copy_of(400, 9))
    before = screen(client, content).json()
    office.add(work("late", tune(400)))
    after = screen(client, content).json()
    assert (before["flagged"], after["hits"][0]["work_id"]) == (False, "late")
    assert after["catalog_version"] > before["catalog_version"]
    processes = [server.process, *server.process.children(recursive=True)]
    assert not [file for process in processes for file in process.open_files() if "manifests" in file.path]


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("song.mid", midi_bytes(tune(1)))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("notes.txt", b"Dear Sir", "it is not MIDI"),
        ("song.mid", b"", "empty"),
        ("song.mid", b"MThd" + bytes(3), "song.mid: "),
        ("song.musicxml", b"<score-partwise><part", "song.musicxml: "),
        ("set.zip", zipped(), "archives"),
        ("book.abc", "".join(f"X:{k}\nK:C\nCDEF GABc|\n\n" for k in range(101)).encode(), "101 works"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_told_why_and_harms_no_other(client, name, content, reason):
    with ThreadPoolExecutor(2) as pool:
        bad, good = pool.submit(screen, client, content, name), pool.submit(screen, client, midi_bytes(tune(104)))
    assert (bad.result().status_code, reason in bad.result().json()["detail"]) == (422, True)
    assert good.result().json()["hits"][0]["work_id"] == "old-4"


def test_a_request_that_makes_no_sense_is_told_why(client):
    for fields, reason in (
        ({}, "either a file"),
        ({"file": "a.mid"}, "=@"),
        ({"id": "old-0", "tops": 3}, "tops"),
        ({"id": "none"}, "'none'"),
    ):
        answer = client.post("/api/screen", data=fields)
        assert (answer.status_code, reason in answer.json()["detail"]) == (422, True)
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert client.post("/api/screen", content=b"no parts", headers=broken).status_code == 400


def test_no_field_is_taken_for_a_path_on_the_server(client, office):
    path = str(office.inbox / "member" / "copy.mid")
    answers = [
        client.post("/api/screen", data={"file": path}),
        client.post("/api/screen", data={"id": path}),
        screen(client, b"", path),
        client.get("/api/find", params={"work": path, "bars": "1-2"}),
        client.post("/api/explain", data={"id": path, "work": "old-0"}),
        client.post("/api/explain", data={"id": path, "work": "old-0", "night": office.night}),
        client.post("/api/explain", data={"id": "N-1", "work": "old-0", "night": f"../results/{office.night}"}),
        client.post("/api/exhibit", data={"a": path, "b": "old-0"}),
    ]
    assert [answer.status_code for answer in answers] == [422] * len(answers)


def test_a_work_is_screened_by_its_id_within_dates(client):
    def works(**dates):
        hits = client.post("/api/screen", data={"id": "old-0", "dated_only": True} | dates).json()["hits"]
        return {hit["work_id"] for hit in hits if hit["flagged"]}

    assert (works(since="2002"), works(before="2002")) == ({"N-1"}, set())


def test_a_phrase_is_found_by_notes_and_by_bars(client):
    found = client.get("/api/find", params={"notes": " ".join(map(str, tune(100).pitch[12:24]))}).json()
    assert [work["work_id"] for work in found["works"]][:2] == ["old-0", "N-1"]
    assert client.get("/api/find", params={"work": "old-5", "bars": "1-4"}).json()["works"][0]["work_id"] == "old-5"
    assert client.get("/api/find", params={"notes": "G4 H9 C4"}).status_code == 422


def test_a_pair_is_explained_today_and_as_of_a_night(client, office):
    tonight = client.post("/api/explain", data={"id": "N-1", "work": "old-0", "night": office.night}).json()
    today = client.post("/api/explain", data={"work": "old-0"}, files={"file": ("a.mid", midi_bytes(tune(8)))}).json()
    assert (tonight["reason"], today["reason"]) == ("listed", "too weak")
    assert tonight["catalog_version"] < today["catalog_version"]


def test_a_cases_prior_art_opens_into_its_list_and_its_exhibit_into_musicxml(client):
    (case,) = client.get("/api/cases", params={"work": "old-0", "text": "copy"}).json()["cases"]
    count = client.get(f"/api/cases/{case['case']}").json()["hit"]["prior_art"].partition(";")[0]
    works = client.get(f"/api/cases/{case['case']}/prior-art/1").json()["works"]
    assert len({work["song"] for work in works if work["counted"]}) == int(count) == 1
    assert client.get(f"/api/cases/{case['case']}/prior-art/99").status_code == 404
    page = client.post("/api/exhibit", data={"hit": case["case"], "title": "Exhibit 7"})
    assert "Exhibit 7" in page.text
    assert "A copy" in page.text
    notes = client.post("/api/exhibit", data={"a": "N-1", "b": "old-0", "part": "passage-b.musicxml"})
    assert "<score-partwise" in notes.text


def test_a_stale_decision_is_a_conflict_even_under_one_token_and_a_retry_changes_nothing(client, new_case):
    seen = client.get(f"/api/cases/{new_case().number}").json()
    first, retry = decide(client, seen, "escalate", "Bars 5 to 8"), decide(client, seen, "escalate", "Bars 5 to 8")
    assert (first.json()["status"], retry.json()) == ("decided", first.json())
    late = decide(client, seen, "dismissed", "A stock figure")
    case = late.json()["case"]
    assert (late.status_code, case["status"], case["decision"]) == (409, "conflict", "escalate")
    assert case["events"][-1]["text"] == "A stock figure"
    settled = decide(client, case, "dismissed", reviewer="Reviewer B").json()
    assert (settled["status"], settled["events"][-1]["who"]) == ("decided", "Reviewer B (shared token)")


def test_a_decision_needs_the_key_of_its_own_case(client, new_case):
    one, other = (client.get(f"/api/cases/{new_case().number}").json() for _ in range(2))
    total = client.get("/api/cases").json()["total"]
    for wrong in (other["review_key"], "rubbish", "é"):
        assert decide(client, one | {"review_key": wrong}, "escalate").status_code == 422
    assert [decide(client, one, word).status_code for word in ("guilty", "")] == [422, 422]
    assert decide(client, one | {"case": 10**30}, "escalate").status_code == 404
    assert client.get("/api/cases").json()["total"] == total
    assert client.get(f"/api/cases/{other['case']}").json() == other


def test_a_login_acts_in_its_own_name_and_only_the_first_claim_holds(server, client, new_login, new_case):
    (name, token), number = new_login(), new_case().number
    with server.client(token) as reviewer:
        assert reviewer.post(f"/api/cases/{number}/claim", json={"reviewer": "Another"}).json()["assignee"] == name
    assert client.post(f"/api/cases/{number}/claim").status_code == 409
    assert client.post(f"/api/cases/{number}/assignee", json={"assignee": "Another", "seen": "-"}).status_code == 409
    assert [case["case"] for case in client.get("/api/cases", params={"assignee": name}).json()["cases"]] == [number]


def test_only_an_operator_answers_what_waits(server, new_login):
    with server.client(new_login()[1]) as reviewer, server.client(new_login(operator=True)[1]) as operator:
        key = next(item["key"] for item in reviewer.get("/api/intake").json()["waiting"] if item["id"] == "old-2")
        assert reviewer.post(f"/api/waiting/{key}", json={"choice": "approve"}).status_code == 403
        assert reviewer.post("/api/claims", json={"id": "N-2"}).status_code == 403
        assert operator.post("/api/waiting/member", json={"choice": "dismiss"}).status_code == 404
        assert "will withdraw" in operator.post(f"/api/waiting/{key}", json={"choice": "approve"}).json()["detail"]
        assert "approve" in [item["answer"] for item in reviewer.get("/api/intake").json()["waiting"]]


def test_the_description_names_each_route_with_its_answer(client):
    api = client.get("/openapi.json").json()
    assert "multipart/form-data" in api["paths"]["/api/screen"]["post"]["requestBody"]["content"]
    assert {"work_id", "evalue", "flagged"} <= api["components"]["schemas"]["Hit"]["properties"].keys()
    open_routes = [path for path, calls in api["paths"].items() for call in calls.values() if "security" not in call]
    assert open_routes == ["/api/health"]


def test_eight_clients_lose_no_acknowledged_decision_when_the_server_is_killed(tmp_path, database):
    add(tmp_path / "catalog", songs([1]))
    move(tmp_path / "catalog", database)
    faults, acknowledged = deciding_at_once(tmp_path / "catalog", kills=2)
    assert (faults, acknowledged >= 20) == ([], True)


def test_a_hit_of_the_arrangement_offers_no_exhibit(client, new_case):
    number = new_case(arrangement=True).number
    refused = client.post("/api/exhibit", data={"hit": str(number)})
    assert refused.status_code == 422 and "alike in their arrangement" in refused.text
    assert f"/exhibit?hit={number}" not in client.get(f"/cases/{number}").text
