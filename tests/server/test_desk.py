"""The desk, in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from screening import Catalog
from screening.cases.history import Kind
from screening.cases.store import Cases
from screening.search.decisions import Pair, View
from tests.browser import CHROMIUM, chromium
from tests.music import midi_bytes, tune
from tests.server.conftest import MARKUP
from tests.serving import TOKEN
from tests.singing import memo, mumble, recorded
from tests.workflows.office import copy_of

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    """Logged in with the shared token, on a tablet's width. No script may fail or be blocked, or ask another host."""
    faults = []
    with browser.new_context(base_url=server.address, viewport={"width": 768, "height": 1024}) as context:
        context.set_default_timeout(30_000)
        context.request.post("/login", data={"token": TOKEN, "name": "Reviewer A"})
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.address) or faults.append(request.url))
        yield page
    assert not faults


def press(page, key):
    """A key that leads to another page."""
    with page.expect_event("load"):
        page.keyboard.press(key)


def click(page, name, role="link"):
    with page.expect_event("load"):
        page.get_by_role(role, name=name).first.click()


def test_a_link_to_a_case_asks_for_a_token_and_then_opens(page, new_case, new_login):
    (name, token), number = new_login(), new_case().number
    page.context.clear_cookies()
    page.goto(f"/cases/{number}")
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("this token is wrong")
    page.get_by_label("Token", exact=True).fill(token)
    press(page, "Enter")
    assert (page.title().startswith(f"Case {number}"), name in page.inner_text("header")) == (True, True)
    click(page, "Log out", "button")
    page.goto(f"/login#{TOKEN}")
    assert TOKEN not in page.url
    press(page, "Enter")
    assert page.inner_text("h1") == "Queue"


def test_a_reviewer_works_through_a_filtered_queue_by_keys_alone(page, office, new_case):
    first, _, second = (new_case(title=f"Keys {word}", evalue=e) for word, e in (("a", 1e-5), ("b", 0.05), ("c", 1e-3)))
    page.goto("/?status=open&flagged=true")
    page.keyboard.type("/keys")
    press(page, "Enter")
    assert page.locator(".opener").all_inner_texts() == [str(first.number), str(second.number)]
    page.keyboard.type("jjk")
    press(page, "Enter")
    press(page, "m")
    page.keyboard.type("1cnot 2 notes")
    press(page, "Control+Enter")
    assert page.title().startswith(f"Case {second.number}")
    page.keyboard.press("4")
    press(page, "Enter")
    assert "No case passes these filters" in page.inner_text("main")
    one, other = (Cases.open(office.catalog).get(case.number) for case in (first, second))
    assert (one.decision, one.history.comment, other.decision) == ("escalate", "not 2 notes", "commonplace")
    assert one.assignee == "Reviewer A (shared token)"


def test_back_keeps_the_filters_and_the_place(page, new_case):
    second = [new_case(title="Backwards", evalue=evalue) for evalue in (1e-5, 1e-4, 0.05)][1]
    page.goto("/?text=backwards")
    with page.expect_event("load"):
        page.get_by_label("Only flagged").check()
    with page.expect_event("load"):
        page.locator(f"#case-{second.number} td.number").first.click()
    page.go_back()
    expect(page.locator(f"#case-{second.number} .opener")).to_be_focused()
    assert (page.locator(".opener").count(), page.input_value("[name=text]")) == (2, "backwards")
    page.go_back()
    expect(page.locator(".opener")).to_have_count(3)
    expect(page.get_by_label("Only flagged")).not_to_be_checked()


def test_typed_text_survives_a_lost_connection_a_reload_and_a_conflict(page, office, new_case):
    case, cases = new_case(), Cases.open(office.catalog)
    page.goto(f"/cases/{case.number}")
    page.get_by_label("Comment", exact=True).fill(f"{MARKUP}\nand more")
    page.context.set_offline(True)
    page.get_by_role("button", name="Store and go on").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.context.set_offline(False)
    page.reload()
    cases.decide(case.view, "Reviewer B", "escalate")
    page.get_by_label("dismissed").check()
    click(page, "Store and go on", "button")
    assert "had not seen that Reviewer B decided escalate" in page.inner_text("[role=alert]")
    assert f"{MARKUP}\nand more" in page.inner_text("#history")
    assert (page.locator("img").count(), page.input_value("textarea")) == (0, "")
    page.get_by_label("dismissed").check()
    with page.expect_event("load"):
        page.get_by_role("button", name="Store", exact=True).click()
    stored = cases.get(case.number)
    assert (stored.status, stored.decision, len(stored.history.of_kind(Kind.COMMENTED))) == ("decided", "dismissed", 1)


def test_a_dropped_file_leads_to_its_hits_their_prior_art_an_exhibit_and_the_queue(page):
    page.goto("/screen")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.mid"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    with page.expect_event("load"):
        page.evaluate(drop, list(midi_bytes(copy_of(100, 11))))
    click(page, "Put the hits in the queue", "button")
    assert page.locator("tr", has_text="old-0").locator(".badge.open").count() == 1
    click(page, "old-0")
    pair = page.url
    with page.expect_download() as download:
        page.get_by_role("link", name="both", exact=True).first.click()
    assert download.value.path().read_bytes().startswith(b"MThd")
    click(page, "The whole list")
    click(page, MARKUP)
    assert (page.inner_text("h1"), page.locator("img").count()) == (MARKUP, 0)
    page.goto(pair)
    click(page, "Make an exhibit")
    with page.expect_download() as download:
        page.get_by_role("button", name="A as MusicXML").click()
    assert download.value.suggested_filename == "passage-a.musicxml"
    click(page, "Open it", "button")
    assert "dropped" in page.inner_text(".facts")


def test_a_works_page_leads_to_the_research_tools(page):
    page.goto("/work?id=old-0")
    page.get_by_label("Bars").fill("4-6")
    press(page, "Enter")
    assert "A copy" in page.inner_text("table")
    page.get_by_label("Note names").fill("G4 H9 C4")
    press(page, "Enter")
    assert (page.get_by_role("alert").count(), page.input_value("[name=notes]")) == (1, "G4 H9 C4")
    page.goto("/work?id=old-0")
    click(page, "Screen it for later works")
    click(page, re.compile("^Screen$"), "button")
    assert "A copy" in page.inner_text(".hits")
    page.goto("/explain?work=old-0")
    page.get_by_label("The query’s id").fill("old-3")  # noqa: RUF001
    press(page, "Enter")
    assert "Not listed" in page.inner_text("main")


def test_an_operator_settles_what_waits_and_confirms_a_claim(page, office):
    page.goto("/intake")
    row = page.locator("tr", has_text="taken.mid")
    row.get_by_label("New id").fill("old-2")
    page.keyboard.press("Enter")
    expect(row.get_by_role("alert")).to_contain_text("a work has the id 'old-2'")
    row.get_by_label("New id").fill("N-3")
    press(page, "Enter")
    assert "register N-3" in row.inner_text()
    page.once("dialog", lambda question: question.accept())
    with page.expect_event("load"):
        page.locator("tr", has_text="broken.mid").get_by_role("button").click()
    assert "broken.mid" not in page.inner_text("#waiting")
    page.get_by_label("the date 1990-01-01").select_option("confirm")
    click(page, "Store", "button")
    assert "No claims" in page.inner_text("#claims")
    with Catalog.open(office.catalog) as catalog:
        assert str(catalog.work("N-2").metadata.registered) == "1990-01-01"


def test_every_kind_of_case_and_page_fits_a_tablet(page, office):
    with Catalog.open(office.catalog) as catalog:
        cases = catalog.cases()
        (arranged,) = (case for case in cases.file(catalog.screen(office.cover)) if case.work_id == "band")
    bare = cases.decide(View(Pair("x" * 300, "1", "gone", "2")), "Reviewer B", "licensed").case
    pages = {f"/cases/{arranged.number}": "found among all the notes", f"/cases/{bare.number}": "are not stored"}
    pages |= {"/": "arrangement", "/work?id=band": "1 case", "/intake": "waiting", "/docs": "POST /api/screen"}
    pages |= {"/cases/0": "no case with this number", "/?since=soon": "since", "/exhibit": "Work B"}
    for address, text in pages.items():
        page.goto(address)
        assert text in page.inner_text("main")
        assert page.evaluate(
            "[document.documentElement, ...document.querySelectorAll('.scroll')]"
            ".every(box => box.scrollWidth <= box.clientWidth)"
        ), address


def test_a_recording_is_screened_and_has_pages_without_notation(page, office):
    office.add(recorded("hummed", tune(500).pitch))
    for name, content, text in (("memo", memo(tune(105)), "old-5"), ("mumble", mumble(), "Inconclusive")):
        page.goto("/screen")
        with page.expect_event("load", timeout=120_000):
            page.set_input_files("[name=file]", {"name": f"{name}.wav", "mimeType": "audio/wav", "buffer": content})
        assert text in page.inner_text("main")
        if name == "memo":
            click(page, "old-5")
            page.keyboard.press("q")
            expect(page.get_by_label("Play query").first).to_have_attribute("aria-pressed", "true")
    page.goto("/work?id=hummed")
    page.get_by_label("Seconds").fill("2-7")
    press(page, "Enter")
    assert "hummed" in page.inner_text("table")
