"""The published schemas, made from their one definition in code: `python -m screening.workflows.schemas schemas`.

Tables are described as Frictionless Table Schemas, and job files and records as JSON Schemas.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa

from screening.cases.released import DECISIONS
from screening.catalog.segments import SEGMENTS
from screening.catalog.shard import RECORDINGS, TEXTURES
from screening.reading.cells import PARSERS
from screening.reading.tables import NOTES
from screening.report.cases_csv import CASES
from screening.report.found_csv import FOUND
from screening.report.hits_csv import HITS, SKIPPED
from screening.workflows.audit.tables import MEASURED, MOST_COPIED, PIECES, RATES, SHARES
from screening.workflows.claims import CLAIMS
from screening.workflows.duplicates.run import GROUPS
from screening.workflows.jobs import JOBS
from screening.workflows.nightly.explained import EXPLAINED
from screening.workflows.nightly.receipts import RECEIPTS
from screening.workflows.nightly.waiting import ANSWERS, SHOWN, WAITING
from screening.workflows.results import Record
from screening.works import LINES, WORKS, column

_DECLARED = [WORKS.field(name).with_nullable(True) for name in PARSERS]
MELODY_TABLE = pa.schema(
    [
        WORKS.field("id"),
        *(LINES.field(name) for name in (*NOTES, "downbeat")),
        column("bar_length", pa.float64(), "The length of a bar, in quarter notes.", nullable=True),
        column("first_downbeat", pa.float64(), "The onset at which bar 1 starts.", nullable=True),
        *_DECLARED,
        column("group", pa.string(), "Equal for related works. Only `melscreen evaluate` reads it.", nullable=True),
    ]
)
METADATA = pa.schema(
    [
        column("file", pa.string(), "The music file that the row describes."),
        column("id", pa.string(), "The work's id, if it is not to be the file's path.", nullable=True),
        column("track", pa.string(), "The part that holds the melody.", nullable=True),
        column("instruction", pa.string(), "For the nightly job: amend, replace or withdraw.", nullable=True),
        column("new_id", pa.string(), "With amend or replace: the id that the work is to have.", nullable=True),
        *_DECLARED,
    ]
)
TABLES = {
    "inputs/melody-table": (MELODY_TABLE, "A melody table, one row a work. Nullable columns may be left out."),
    "inputs/metadata": (METADATA, "The metadata CSV. docs/inputs.md says how its cells may be spelled."),
    "catalog/works": (WORKS, "A shard's works.parquet, one row a work."),
    "catalog/recordings": (RECORDINGS, "A shard's recordings.parquet, one row a work that was heard in audio."),
    "catalog/lines": (LINES, "A shard's lines.parquet, one row a melodic line."),
    "catalog/textures": (TEXTURES, "A shard's textures.parquet, one row a work."),
    "catalog/segments": (SEGMENTS, "A shard's segments.parquet, one row a segment of the FAISS index."),
    "catalog/decisions": (DECISIONS, "The decisions that 0.1.0 stored in the catalog. They move into cases."),
    "catalog/receipts": (RECEIPTS, "The catalog's records of the nightly job's files, and a night's receipts.csv."),
    "catalog/waiting": (WAITING, "The catalog's record of what the nightly job has not carried out."),
    "catalog/answers": (ANSWERS, "The catalog's records of the operator's answers to what is waiting."),
    "catalog/explained": (EXPLAINED, "The catalog's record of the nightly job's hits that metadata explains."),
    "results/waiting": (SHOWN, "A night's waiting.csv, and what `melscreen waiting --out` writes."),
    "results/claims": (CLAIMS, "What `melscreen claims --out` writes, one row a work."),
    "results/hits": (HITS, "The hits CSV, one row a pair."),
    "results/cases": (CASES, "What `melscreen cases --out` writes, one row a case."),
    "results/found": (FOUND, "What `melscreen find` and `prior-art` write with --out, one row a work."),
    "results/skipped": (SKIPPED, "skipped.csv, one row an input that was left out."),
    "results/audit-pieces": (PIECES, "An audit's pieces.csv, one row a piece."),
    "results/audit-rates": (RATES, "An audit's rates.csv, one row a set of pieces."),
    "results/audit-measures": (MEASURED, "An audit's measures.csv, one row a measure of a set."),
    "results/audit-shares": (SHARES, "An audit's shares.csv: how the copied share is distributed in each set."),
    "results/audit-most-copied": (MOST_COPIED, "An audit's most-copied.csv."),
    "results/duplicate-groups": (GROUPS, "groups.csv of the search for duplicates, one row a work."),
}
TYPES = {
    "string": pa.types.is_string,
    "integer": pa.types.is_integer,
    "number": pa.types.is_floating,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "datetime": pa.types.is_timestamp,
    "array": pa.types.is_nested,
}


def published() -> dict[str, str]:
    """Each schema's file name and text."""
    schemas = {name: _table_schema(*table) for name, table in TABLES.items()}
    for name, model in {**{f"jobs/{kind}": job for kind, job in JOBS.items()}, "results/record": Record}.items():
        schemas[name] = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | model.model_json_schema()
    return {f"{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


def write_schemas(folder: Path) -> None:
    for name, text in published().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _table_schema(schema: pa.Schema, description: str) -> dict[str, Any]:
    return {"description": description, "fields": list(map(_field, schema))}


def _field(field: pa.Field) -> dict[str, Any]:
    return {
        "name": field.name,
        "type": next((name for name, holds in TYPES.items() if holds(field.type)), "any"),
        "arrowType": str(field.type),
        "nullable": field.nullable,
        "description": field.metadata[b"description"].decode(),
    }


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
