"""Fills in HTML templates. Every page carries its own styles and scripts."""

from functools import cache
from pathlib import Path

import jinja2

import screening
from screening.report import names, research_wording, rolls, wording
from screening.report.drafts import about_pair
from screening.search.decisions import CHOICES


def render(template: str, **values: object) -> str:
    """A page from a template, named by its path in the package. It may extend report/templates/base.html."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(screening.__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "version": screening.__version__,
        "words": wording,
        "research": research_wording,
        "rolls": rolls,
        "choices": CHOICES,
        "about_pair": about_pair,
        "pair_page": names.pair_page,
        "query_page": names.query_page,
    }
    environment.filters["zip"] = lambda *columns: list(zip(*columns, strict=True))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
