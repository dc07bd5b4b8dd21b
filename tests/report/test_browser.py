"""The report as a reviewer uses it, in Chromium."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from playwright.sync_api import expect

from screening.catalog.changes import add
from screening.catalog.snapshot import Snapshot
from screening.report import names
from screening.report.hits_csv import write_hits
from screening.report.pages import PAGES, write_report
from screening.search.hits import PriorArt, PriorWork
from screening.workflows.review import store_review
from screening.works import Batch, Skipped
from tests.browser import CHROMIUM, chromium
from tests.cases.reviewing import later
from tests.hits import hit, read_csv, save_csv, screening

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")

MARKUP = "</script><img src=x onerror=alert(1)>'\"&amp; {{ 7*7 }} <!--"
PRIOR = PriorArt(3, (PriorWork("air", MARKUP, date(1850, 1, 2), True, True),))
BORROWED = hit("new", "old", title="月亮代表我的心", evalue=1e-9)
HOSTILE = hit("=1+1", MARKUP, seed=3, title=MARKUP, comment=MARKUP)
HOSTILE = replace(HOSTILE, passages=(replace(HOSTILE.passages[0], prior_art=PRIOR),))
WEAK = hit("new", "weak", rank=2, evalue=0.05)
LICENSED = hit("cover", "song", seed=5, evalue=1e-20, decision="licensed")
FOUND = screening(BORROWED, WEAK, HOSTILE, LICENSED, clear=[MARKUP], skipped=[Skipped(MARKUP, "it is empty")])
RECORD_TONES = """
    window.tones = [];
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) {
        tones.push([this.frequency.value, when]);
        start.call(this, when);
    };
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return write_report(FOUND, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, index):
    """The overview, in a new profile. The test fails on any console message or request beyond the disk."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        page.add_init_script(RECORD_TONES)
        page.goto(index.as_uri())
        yield page
    assert faults == []


def works_listed(page):
    return page.locator("#hits tbody tr:visible td:nth-child(3) > a").all_inner_texts()


def export(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    download.value.save_as(path)
    return path


def test_the_overview_lists_open_hits_first_and_what_was_skipped(page):
    assert works_listed(page) == ["月亮代表我的心", "weak", MARKUP, "song"]
    assert f"{MARKUP}\tit is empty" in page.locator("#skipped").inner_text().replace("\n", "")
    assert MARKUP in page.locator("details").inner_text()


def test_the_overview_sorts_and_filters_by_keyboard(page):
    in_review_order = works_listed(page)
    for expected in (
        ["song", "月亮代表我的心", MARKUP, "weak"],
        ["weak", MARKUP, "月亮代表我的心", "song"],
        in_review_order,
    ):
        page.get_by_role("button", name="evalue").press("Enter")
        assert works_listed(page) == expected
    page.get_by_role("searchbox").press_sequentially("NEW")
    assert works_listed(page) == ["月亮代表我的心", "weak"]
    page.get_by_label("flagged only").check()
    assert works_listed(page) == ["月亮代表我的心"]


def test_a_long_overview_shows_its_first_rows_and_the_filter_reaches_the_rest(page, tmp_path):
    many = [replace(WEAK, work=replace(WEAK.work, id=f"w{k:03}"), rank=k + 1, passages=()) for k in range(205)]
    page.goto(write_report(screening(*many), tmp_path).as_uri())
    assert len(works_listed(page)) == 200
    page.get_by_role("searchbox").fill("w204")
    assert works_listed(page) == ["w204"]
    page.get_by_role("searchbox").clear()
    page.get_by_role("button", name="Show more").click()
    assert len(works_listed(page)) == 205


def test_titles_stay_text_and_every_link_leads_somewhere(page, index):
    page.get_by_role("link", name=MARKUP).click()
    assert page.locator("h1").all_inner_texts() == ["=1+1", MARKUP]
    assert page.get_by_label("Comment").input_value() == MARKUP
    prior = page.locator(".prior").inner_text()
    assert all(words in prior for words in ("3 other works", MARKUP, "1850", "older", "public domain"))
    for path in index.parent.rglob("*.html"):
        page.goto(path.as_uri())
        for link in page.eval_on_selector_all("[href]", "all => all.map(one => one.getAttribute('href'))"):
            assert link.startswith("data:") or (
                page.query_selector(link) if link[0] == "#" else (path.parent / link.partition("#")[0]).exists()
            )


def test_each_source_of_a_query_has_its_own_colour(page):
    page.get_by_role("link", name="new").first.click()
    colours = page.eval_on_selector_all(".picture rect.solid", "all => all.map(one => getComputedStyle(one).fill)")
    assert len(colours) == len(set(colours)) == 2


@pytest.mark.parametrize(("key", "voices"), [("q", 1), ("w", 1), ("b", 2)])
def test_playback_schedules_the_passage_in_the_querys_key_and_tempo(page, key, voices):
    page.get_by_role("link", name="月亮代表我的心").click()
    page.wait_for_load_state()
    page.keyboard.press(key)
    hertz, seconds = np.array(page.evaluate("tones")).T
    line = BORROWED.query.lines[0]
    np.testing.assert_allclose(69 + 12 * np.log2(hertz / 440), np.tile(line.pitch[20:40], voices), atol=1e-3)
    np.testing.assert_allclose(seconds - seconds[0], np.tile(line.onset[20:40] - line.onset[20], voices) / 2, atol=1e-3)
    page.keyboard.press("Escape")
    assert page.locator("[aria-pressed=true]").count() == 0


def test_an_untouched_report_exports_the_hits_csv_byte_for_byte(page, tmp_path):
    write_hits(FOUND, tmp_path / "hits.csv")
    assert export(page, tmp_path / "export.csv").read_bytes() == (tmp_path / "hits.csv").read_bytes()


def test_decisions_survive_moving_between_pages_and_are_exported(page, tmp_path):
    page.get_by_role("link", name="月亮代表我的心").click()
    page.get_by_label("escalate").check()
    page.get_by_label("Comment").press_sequentially('=bars 5, "6"\nnext')
    page.get_by_role("link", name="Next hit").click()
    page.get_by_label("dismissed").check()
    page.go_back()
    page.wait_for_selector("[value=escalate]:checked")
    page.go_back()
    page.get_by_role("button", name="Work", exact=True).click()
    page.get_by_role("row", name="cover").get_by_label("Decision").select_option("")
    exported = [(row["decision"], row["comment"]) for row in read_csv(export(page, tmp_path / "export.csv"))]
    assert exported == [("escalate", '\'=bars 5, "6"\nnext'), ("dismissed", ""), ("", MARKUP), ("reopen", "")]


def test_a_browser_that_keeps_nothing_says_so(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); };")
    page.reload()
    page.get_by_label("Decision").first.select_option("escalate")
    page.get_by_role("alert").wait_for()
    assert "decisions are lost" in page.get_by_role("alert").inner_text()


def test_a_pair_prints_its_notation_without_the_controls(page, index):
    page.goto((index.parent / PAGES / names.pair_page(BORROWED)).as_uri())
    page.emulate_media(media="print")
    assert page.locator(".system").first.is_visible()
    assert page.locator("button:visible, nav:visible").count() == 0
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 1


def test_flagged_and_open_combine_and_the_count_of_open_hits_follows_the_decisions(page):
    page.get_by_label("Show").select_option("open")
    page.get_by_label("flagged only").check()
    assert works_listed(page) == ["月亮代表我的心", MARKUP]
    expect(page.locator("#still-open")).to_have_text("3")
    decision(page).select_option("dismissed")
    expect(page.locator("#still-open")).to_have_text("2")


def test_next_follows_the_list_and_going_back_keeps_its_sort_filter_and_place(page, tmp_path):
    many = [replace(WEAK, work=replace(WEAK.work, id=f"w{k:02}"), evalue=(k + 1) / 1e4, passages=()) for k in range(60)]
    many = [replace(one, explained=k % 2 == 0) for k, one in enumerate(many)]
    page.goto(write_report(screening(*many), tmp_path).as_uri())
    page.get_by_label("Show").select_option("open")
    page.get_by_role("button", name="evalue").dblclick()
    listed, link = works_listed(page), page.get_by_role("link", name="w03")
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.get_by_role("link", name="Next hit")).to_have_attribute("href", names.pair_page(many[1]))
    page.wait_for_load_state()
    page.go_back()
    page.wait_for_function("(place) => place > 0 && scrollY === place", arg=place)
    assert works_listed(page) == listed == [f"w{k:02}" for k in range(59, 0, -2)]
    page.get_by_role("link", name="w01").click()
    expect(page.get_by_role("link", name="Next hit")).to_be_hidden()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("link", name="w01")).to_be_in_viewport()
    assert works_listed(page) == listed


def test_the_decisions_fit_a_tablet(page, tmp_path):
    wordy = replace(BORROWED, relations=("query claims the date 1850-01-01",), left_out=1200, comment="a" * 80)
    page.set_viewport_size({"width": 768, "height": 1024})
    page.goto(write_report(screening(wordy, HOSTILE), tmp_path).as_uri())
    assert page.locator(".scroll").evaluate("list => list.scrollWidth <= list.clientWidth")


def test_a_printed_pair_has_its_whole_comment_and_says_where_it_comes_from(page, tmp_path):
    found = replace(BORROWED, query=replace(BORROWED.query, source="inbox/new.mid"), history=("A decided escalate",))
    page.goto((write_report(screening(found), tmp_path).parent / PAGES / names.pair_page(found)).as_uri())
    page.get_by_label("Comment").fill(comment := "\n".join(f"remark {k}" for k in range(80)))
    page.emulate_media(media="print")
    printed = page.locator("main").inner_text()
    facts = comment, "inbox/new.mid", "version 1 of the catalog", str(date.today()), "A decided", "not yet stored"
    assert [fact for fact in facts if fact not in printed] == []
    assert page.locator("input:visible, textarea:visible").count() == 0


def test_two_works_of_one_name_are_told_apart(page, tmp_path):
    twins = [hit("track01", seed=seed) for seed in (1, 7)]
    twins = [replace(one, query=replace(one.query, source=f"{k}/track01.mid")) for k, one in enumerate(twins)]
    page.goto(write_report(screening(*twins), tmp_path).as_uri())
    expect(page.locator("#hits tbody td:first-child")).to_contain_text(["0/track01.mid", "1/track01.mid"])


class Desk:
    """A catalog, and a reviewer's browser on the latest report about it."""

    def __init__(self, page, folder):
        self.page, self.folder, self.catalog = page, folder, folder / "catalog"
        add(self.catalog, [Batch.of([BORROWED.work])])

    def stored(self, one):
        return later(self.catalog, one)

    def open(self, *hits, name="report"):
        found = replace(screening(*map(self.stored, hits)), catalog_version=Snapshot.open(self.catalog).version)
        self.page.goto(write_report(found, self.folder / name).as_uri())

    def export(self):
        return read_csv(export(self.page, self.folder / "export.csv"))

    def store(self):
        return store_review(self.catalog, export(self.page, self.folder / "export.csv"))

    def colleague_stores(self, one, decision):
        write_hits(screening(self.stored(one)), path := self.folder / "colleague.csv")
        store_review(self.catalog, save_csv(path, [row | {"decision": decision} for row in read_csv(path)]))


@pytest.fixture
def desk(page, tmp_path):
    return Desk(page, tmp_path)


def decision(page, row=0):
    return page.locator("select[name=decision]").nth(row)


@pytest.mark.parametrize("tabs", [1, 2])
def test_fast_typing_in_the_middle_of_a_comment_keeps_every_letter_in_its_place(page, index, tabs):
    address = (index.parent / PAGES / names.pair_page(BORROWED)).as_uri()
    views = [page, *(page.context.new_page() for _ in range(tabs - 1))]
    for view in views:
        view.goto(address)
    page.get_by_label("Comment").fill("()")
    page.keyboard.press("ArrowLeft")
    text = "the chorus has the same rising sixth as bars 5 to 8; " * 2
    # Several keys between two turns of the event loop, as when a busy browser catches up with a typist.
    page.evaluate(
        """async (text) => { for (const [place, letter] of [...text].entries()) {
            document.execCommand("insertText", false, letter);
            if (place % 3 === 0) await new Promise((next) => setTimeout(next));
        } }""",
        text,
    )
    page.keyboard.type(text)
    for view in views:
        expect(view.get_by_label("Comment")).to_have_value(f"({text}{text})")
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value(f"({text}{text})")


def test_a_decision_that_was_stored_and_taken_back_does_not_return(desk, page):
    for night, choice in enumerate(["dismissed", ""]):
        desk.open(BORROWED, name=f"night-{night}")
        decision(page).select_option(choice)
        assert len(desk.store().updates) == 1
    desk.open(BORROWED, name="night-2")
    assert [row["decision"] for row in desk.export()] == [""]
    assert decision(page).input_value() == ""
    assert not page.locator("#overtaken").is_visible()


@pytest.mark.parametrize(("button", "standing"), [("Use mine", "dismissed"), ("Discard mine", "escalate")])
def test_a_draft_that_a_colleague_overtook_is_shown_beside_their_decision(desk, page, button, standing):
    desk.open(BORROWED)
    decision(page).select_option("dismissed")
    desk.colleague_stores(BORROWED, "escalate")
    desk.open(BORROWED)
    assert not desk.store().updates
    assert decision(page).input_value() == "escalate"
    expect(page.locator("#overtaken tbody")).to_contain_text("月亮代表我的心 dismissed escalate")
    page.locator("#hits").get_by_role("link", name="月亮代表我的心").click()
    expect(page.locator("#overtaken")).to_be_visible()
    desk.open()  # It still waits for an answer when the pair has left the report.
    assert desk.export() == []
    page.get_by_role("button", name=button).click()
    expect(page.locator("#overtaken")).to_be_hidden()
    desk.store()
    assert desk.stored(BORROWED).decision == standing


@pytest.mark.parametrize(("key", "chosen"), [("Enter", "duplicate"), ("Tab", "duplicate"), ("Escape", "")])
def test_arrow_keys_step_through_the_decisions_without_choosing_one(page, tmp_path, key, chosen):
    page.get_by_label("Show").select_option("open")
    decision(page).focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    assert decision(page).input_value() == "duplicate"
    assert "月亮代表我的心" in works_listed(page)
    assert page.locator("#unexported").inner_text() == "0"
    page.keyboard.press(key)
    assert read_csv(export(page, tmp_path / "export.csv"))[0]["decision"] == chosen
    assert ("月亮代表我的心" in works_listed(page)) == (not chosen)


def test_a_click_that_ends_a_choice_lands_where_it_was_aimed(page):
    page.get_by_label("Show").select_option("open")
    decision(page).press("ArrowDown")
    page.get_by_role("link", name="weak").click()
    expect(page.locator("h1")).to_have_text(["new", "weak"])
    page.wait_for_load_state()
    page.go_back()
    expect(decision(page)).to_have_value("escalate")


@pytest.mark.parametrize("others", [(), (WEAK,)])
def test_a_decision_outlives_its_report_until_it_is_exported(desk, page, others):
    desk.open(HOSTILE)
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_label("escalate").check()
    page.get_by_label("Comment").fill("=ask " + MARKUP)
    desk.open(*others)
    expect(page.locator("#unexported")).to_have_text("1")
    assert f"=ask {MARKUP}" in page.locator("#carried").inner_text()
    assert desk.export()[-1]["query_id"] == "'=1+1"
    expect(page.locator("#unexported")).to_have_text("0")
    desk.store()  # A second export has it too.
    assert (desk.stored(HOSTILE).decision, desk.stored(HOSTILE).comment) == ("escalate", "=ask " + MARKUP)
    assert not desk.store().updates
    add(desk.catalog, [Batch.of([LICENSED.work])])
    desk.open(*others)
    assert len(desk.export()) == len(others)


def test_a_decision_from_another_folder_is_exported_only_on_request(desk, page):
    desk.open(BORROWED, name="another client")
    decision(page).select_option("licensed")
    desk.open()
    assert desk.export() == []
    page.get_by_role("button", name="bring them here").click()
    assert [row["decision"] for row in desk.export()] == ["licensed"]


def test_a_pair_that_was_found_both_ways_has_one_row_and_one_decision(desk, page):
    mirror = replace(BORROWED, query=BORROWED.work, work=BORROWED.query, passages=(), evalue=0.02)
    desk.open(BORROWED, mirror)
    assert works_listed(page) == ["月亮代表我的心"]
    decision(page).select_option("escalate")
    page.get_by_role("link", name="the other way round").click()
    expect(page.get_by_label("escalate")).to_be_checked()
    page.get_by_label("duplicate").check()
    page.get_by_role("link", name="Overview").click()
    assert [(row["query_id"], row["decision"]) for row in desk.export()] == [("new", "duplicate"), ("old", "duplicate")]
    assert len(desk.store().updates) == 1


def test_two_works_that_share_an_id_are_decided_apart(desk, page):
    first, second = hit("track01", "old", evalue=1e-9), hit("track01", "old", seed=7)
    desk.open(first, second)
    decision(page, 1).select_option("dismissed")
    desk.store()
    assert (desk.stored(first).decision, desk.stored(second).decision) == ("", "dismissed")


def test_a_full_browser_makes_room_by_forgetting_only_what_was_exported(desk, page):
    desk.open(BORROWED, WEAK, HOSTILE)
    page.get_by_role("link", name="月亮代表我的心").click()
    page.get_by_label("Comment").fill("long " * 500)
    page.go_back()
    desk.export()
    decision(page, 1).select_option("dismissed")
    page.evaluate("""() => { for (let size = 1 << 23; size; size >>= 1) {
        try { localStorage.setItem(size, "x".repeat(size)); } catch {}
    } }""")
    decision(page, 2).select_option("escalate")
    page.reload()
    assert [row["decision"] for row in desk.export()] == ["", "dismissed", "escalate"]
