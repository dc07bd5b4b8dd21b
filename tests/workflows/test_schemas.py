import importlib
import re
from pathlib import Path

from screening.reading.tables import COLUMNS
from screening.workflows.schemas import MELODY_TABLE, TABLES, published

ROOT = Path(__file__).parents[2]


def test_the_published_schemas_are_current():
    folder = ROOT / "schemas"
    on_disk = {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.json")}
    assert on_disk == published(), "run: python -m screening.workflows.schemas schemas"


def test_every_table_that_the_code_defines_is_published():
    defined = [
        (".".join(path.relative_to(ROOT).with_suffix("").parts), name)
        for path in (ROOT / "screening").rglob("*.py")
        for name in re.findall(r"^([A-Z]\w*) = pa\.schema\(", path.read_text("utf-8"), re.M)
    ]
    tables = [table for table, _ in TABLES.values()]
    assert len(defined) >= len(tables)
    assert [name for module, name in defined if getattr(importlib.import_module(module), name) not in tables] == []


def test_the_melody_tables_schema_has_the_columns_that_are_read():
    assert set(MELODY_TABLE.names) == {*COLUMNS, "group"}
