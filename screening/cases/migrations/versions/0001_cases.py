"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("store", *_required(sa.Text, "token"), *_required(sa.BigInteger, "writes released"))
    op.create_table("filings", sa.Column("token", sa.Text, primary_key=True))
    op.create_table("evidence", _number(), sa.Column("content", sa.LargeBinary))
    op.create_table(
        "cases",
        _number(),
        *_required(sa.Text, "query_id query_digest query_title work_id work_digest work_title"),
        *_required(sa.Text, "decision assignee relation night sender words"),
        *_required(sa.Boolean, "query_registered work_registered flagged explained"),
        *_required(sa.Integer, "place revision"),
        *_required(sa.Double, "weakness"),
        *_required(sa.Date, "day"),
        sa.Column("evalue", sa.Double),
        sa.Column("score", sa.Double),
        sa.Column("evidence", sa.Integer, sa.ForeignKey("evidence.number")),
    )
    op.create_index("cases_queue", "cases", ["place", "weakness", "number"])
    for name in ("day", "assignee"):
        op.create_index(f"cases_{name}", "cases", [name])
    for name in ("query_id", "query_digest", "work_id", "work_digest", "night", "sender"):
        op.create_index(f"cases_{name}", "cases", [name], postgresql_using="hash")
    op.create_table(
        "pairs",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("case", sa.Integer, sa.ForeignKey("cases.number"), nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("case", sa.Integer, sa.ForeignKey("cases.number"), primary_key=True),
        _number(),
        *_required(sa.Text, "kind who decision text request"),
        *_required(sa.Integer, "revision seen"),
        *_required(sa.DateTime, "time"),
        sa.Column("evidence", sa.Integer, sa.ForeignKey("evidence.number")),
    )


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _number() -> sa.Column[int]:
    return sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)
