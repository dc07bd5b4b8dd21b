import unicodedata
from datetime import UTC, date, datetime, timedelta

import pytest

from screening.errors import InputError
from screening.reading.cells import parse_date, parse_iswc
from screening.reading.metadata import read_metadata
from screening.reading.sources import find_sources
from screening.reading.spreadsheet import read_rows
from screening.works import Metadata
from tests.benchmarks.decoding import TEXTS

CLEAN = 'file,title,writers\na.mid,"Café, après l\u2019été",Writer A\n'


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "works.csv").write_bytes(text.encode(encoding))
        return tmp_path / "works.csv"

    return write


@pytest.fixture
def describe(tmp_path, sheet):
    """The sources of a folder of these files, by file name, and the reasons for what is skipped."""

    def find(text, *names):
        for name in names:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).touch()
        sources, skipped = find_sources([tmp_path / "in"], metadata=sheet(text))
        return {source.path.name: source for source in sources}, [item.reason for item in skipped]

    return find


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        "sep=;\r\nFILE; Title ;Writers;;\r\na.mid;Café, après l\u2019été;Writer A;;\r\n;;;;\r\n",
        "New works, May\t\t\n\nFile\tTitle\tWriters\n\na.mid\tCafé, après l\u2019été\tWriter A",
    ],
    ids=["clean", "old Mac", "semicolons", "title row and tabs"],
)
def test_a_sheet_reads_alike_however_it_was_saved(sheet, text, encoding):
    [(_, cells)] = read_rows(sheet(text, encoding), {"file"})
    assert cells == {"file": "a.mid", "title": "Café, après l\u2019été", "writers": "Writer A"}


@pytest.mark.parametrize(
    ("title", "encoding"), [("月亮代表我的心", "gbk"), ("さくらさくら", "cp932"), ("Калинка", "cp1251")]
)
def test_titles_survive_other_windows_encodings(sheet, title, encoding):
    assert read_metadata(sheet(f"file,title\r\na.mid,{title}\r\n", encoding))[0].metadata.title == title


@pytest.mark.parametrize(("language", "encoding"), TEXTS)
def test_a_sheet_of_eight_titles_survives_its_languages_windows_encoding(sheet, language, encoding):
    titles = TEXTS[language, encoding].split("|")
    path = sheet("file,title\r\n" + "".join(f"a.mid,{title}\r\n" for title in titles), encoding)
    assert [entry.metadata.title for entry in read_metadata(path)] == titles


def test_words_too_few_to_settle_an_encoding_are_shown_as_they_were_read(sheet, caplog):
    text = "file,writers\na.mid,Hélène Müller\n"
    read_metadata(sheet(text))
    assert not caplog.text
    (writer,) = read_metadata(sheet(text, "cp1252"))[0].metadata.writers
    assert all(words in caplog.text for words in ("works.csv", "CSV UTF-8", *writer.split()))


def test_rows_know_their_line_after_a_cell_of_several_lines(sheet):
    assert [line for line, _ in read_rows(sheet('file,title\na,"x\ny"\n\nb,z'), {"file"})] == [2, 5]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name,title\na,b", "no header row has the columns file"),
        ("file,title,Title\na,b,c", "'title' twice"),
        ("file,title\na,Hello, world", "line 2 has more cells"),
        ('file,title\na,"open\nb,c', "line 2 cannot be read"),
        ("PK\3\4", "save it as CSV"),
    ],
)
def test_a_sheet_that_cannot_be_trusted_is_refused_with_the_cause(sheet, text, reason):
    with pytest.raises(InputError, match=reason):
        read_metadata(sheet(text))


@pytest.mark.parametrize(
    "text",
    [
        *("1999-03-25", "1999/3/25", "19990325", "1999年3月25日", "1999-03-25T10:00:00Z", "25.03.1999", "25/3/99"),
        *("3/25/1999 12:00 AM", "25-Mar-99", "March 25, 1999", "Thursday, 25th March 1999", "36244"),
    ],
)
def test_usual_spellings_of_a_date_agree(text):
    assert parse_date(text) == date(1999, 3, 25)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("9000", date(1924, 8, 21)),
        ("366", date(1900, 12, 31)),
        ("-18000", date(1850, 9, 18)),
        ("-17999.25", date(1850, 9, 18)),
    ],
)
def test_a_spreadsheets_day_numbers_reach_back_to_old_works(text, day):
    assert parse_date(text) == day


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((year, "ambiguous: it could be a year, or a spreadsheet's day number") for year in ("1850", "1850.0", "99")),
        *((text, "could be a placeholder") for text in ("0", "-1")),
        *((text, "in the future") for text in ("2072", "2072-01-01", "25 March 2072", "63000")),
        *((text, "ambiguous") for text in ("01/02/21", "1-2-2021", "01 02 2021")),
        *((text, "not a date") for text in ("March 1999", "Mar-99", "25/3", "1999/25/3", "99/03/25", "2021-02-30")),
    ],
)
def test_a_date_is_never_made_up(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_date(text)


def test_tomorrow_has_begun_somewhere_but_the_day_after_has_not():
    tomorrow = datetime.now(UTC).date() + timedelta(1)
    assert parse_date(str(tomorrow)) == tomorrow
    with pytest.raises(ValueError, match="in the future"):
        parse_date(str(tomorrow + timedelta(1)))


def test_a_year_of_two_digits_is_in_the_past():
    assert [parse_date(f"25.03.{year}").year for year in ("05", "60")] == [2005, 1960]


@pytest.mark.parametrize("text", ["T-034.524.680-1", "t0345246801", "ISWC T 034 524 680 1"])
def test_usual_spellings_of_an_iswc_agree(text):
    assert parse_iswc(text) == "T0345246801"


def test_placeholders_are_not_writers_whom_two_works_could_share(sheet):
    assert read_metadata(sheet("file,writers\na,N/A; A/B Duo; unknown"))[0].metadata.writers == ("A/B Duo",)


def test_an_ambiguous_date_skips_its_file_with_a_message(describe):
    sources, [reason] = describe("file,registered\na.mid,01/02/2020\nb.mid,2020-05-06", "a.mid", "b.mid")
    assert list(sources) == ["b.mid"]
    assert "line 2: registered '01/02/2020' is ambiguous" in reason


@pytest.mark.parametrize(("other", "expected"), [("13/02/2020", date(2020, 2, 1)), ("02/13/2020", date(2020, 1, 2))])
def test_the_other_dates_of_a_column_settle_its_order(sheet, other, expected):
    assert read_metadata(sheet(f"file,registered\na,01/02/2020\nb,{other}"))[0].metadata.registered == expected


def test_a_row_gives_its_file_an_id_a_track_and_metadata(describe):
    text = "file,id,track,Writers,Derived From,Public Domain\n"
    text += "a.mid,007,Flute,Writer A / Writer B,x/y; T-034.524.680-1,TRUE"
    source = describe(text, "a.mid")[0]["a.mid"]
    assert (source.id, source.track) == ("007", "Flute")
    assert source.metadata == Metadata("", ("Writer A", "Writer B"), "", None, ("x/y", "T0345246801"), True)


@pytest.mark.parametrize(
    "cell", ["pop/Été.MID", "pop\\Été.MID", "./pop/Été", "in/pop/Été.MID", "Été.MID", "été.mid", "Été"]
)
def test_a_row_finds_its_file_however_it_is_written(describe, cell):
    name = unicodedata.normalize("NFD", "Été.MID")
    sources, reasons = describe(f"file,title\n{cell},Summer", f"pop/{name}")
    assert (sources[name].metadata.title, reasons) == ("Summer", [])


def test_files_that_differ_in_case_alone_keep_their_own_rows(describe):
    sources, _ = describe("file,title\na.mid,Small\nA.mid,Large", "a.mid", "A.mid")
    assert {name: source.metadata.title for name, source in sources.items()} == {"a.mid": "Small", "A.mid": "Large"}


def test_a_row_that_matches_no_file_is_reported(describe):
    sources, reasons = describe("file\ngone.mid", "a.mid")
    assert (list(sources), reasons) == (["a.mid"], ["line 2: 'gone.mid' matches no file"])


def test_a_file_whose_metadata_is_in_doubt_is_not_read_with_a_guess(describe):
    sources, reasons = describe("file,title\na.mid,One\nb.mid,One\nb.mid,Two\nb.mid,Two", "x/a.mid", "y/a.mid", "b.mid")
    assert not sources
    assert "describes the same file otherwise" in reasons[0] and "any of 2 files" in reasons[1]


@pytest.mark.parametrize("writers", ["Hélène Müller", "José; Hélène", "Hélène"])
def test_a_short_western_sheet_that_mixes_languages_keeps_its_accents(tmp_path, writers):
    (tmp_path / "works.csv").write_bytes(f"file,title,writers\r\na.mid,Café,{writers}\r\n".encode("cp1252"))
    assert "; ".join(read_metadata(tmp_path / "works.csv")[0].metadata.writers) == writers
