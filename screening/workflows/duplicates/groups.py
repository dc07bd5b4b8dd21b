"""Groups the versions of each song, from the hits of a catalog on itself.

A link must be significant, which a stock phrase is not, and cover enough of both works, which a quotation does not.
Groups then merge only if most pairs across them are linked, so a medley may join one song but cannot join two.
"""

from collections.abc import Iterable
from typing import NamedTuple

import networkx as nx

from screening.search.hits import Screened
from screening.search.settings import FLAG_EVALUE, Settings

TOP = 50
"""The most links from one work."""
MAX_CHANCE = 1e-7
"""The highest chance, the evalue over the number of works, at which a pair is linked. A limit on the chance asks as
much of a pair in a small catalog as an evalue of 0.01 does among 100,000 works."""
MIN_SHARES = (0.2, 0.4)
"""The least that passages must cover of the less and of the more covered work. A version may be a chorus alone.

Set from labelled versions, whose recall falls slowly as either rises, and planted passages, which stay below these.
"""


class Link(NamedTuple):
    """A hit, reduced to what grouping needs."""

    id: str
    other_id: str
    evalue: float
    share: float
    other_share: float


class Member(NamedTuple):
    """A work in a group, with its strongest link to another there."""

    id: str
    closest_id: str
    evalue: float
    share: float


def link_settings(*, exhaustive: bool = False) -> Settings:
    return Settings(top=TOP, max_evalue=FLAG_EVALUE, prior_art=False, arrangements=False, exhaustive=exhaustive)


def links_of(screened: Screened) -> list[Link]:
    return [Link(h.query_id, h.work_id, h.evalue or 0.0, *h.line_shares) for h in screened.hits]


def group_versions(links: Iterable[Link], catalog_works: int) -> list[list[Member]]:
    """The groups of two works or more, the largest first, each in the order of its ids."""
    graph = nx.Graph()
    ranked = sorted((link for link in links if _is_version(link, catalog_works)), key=lambda link: (link.evalue, link))
    graph.add_edges_from((link.id, link.other_id, {"link": link}) for link in reversed(ranked))  # The stronger stays.
    group_of = {id: {id} for id in graph}
    for link in ranked:
        larger, smaller = sorted((group_of[link.id], group_of[link.other_id]), key=len, reverse=True)
        if larger is not smaller and _mostly_linked(graph, smaller, larger):
            larger |= smaller
            group_of |= dict.fromkeys(smaller, larger)
    groups = {id(group): group for group in group_of.values() if len(group) > 1}.values()
    ordered = sorted(groups, key=lambda group: (-len(group), min(group)))
    return [[_member(graph, id, group) for id in sorted(group)] for group in ordered]


def _is_version(link: Link, catalog_works: int) -> bool:
    less, more = sorted((link.share, link.other_share))
    return link.evalue <= MAX_CHANCE * catalog_works and less >= MIN_SHARES[0] and more >= MIN_SHARES[1]


def _mostly_linked(graph: nx.Graph, smaller: set[str], larger: set[str]) -> bool:
    """Whether more than half of the links that could be there are."""
    linked = sum(other in larger for id in smaller for other in graph[id])
    return 2 * linked > len(smaller) * min(len(larger), TOP)


def _member(graph: nx.Graph, id: str, group: set[str]) -> Member:
    evalue, closest = min((edge["link"].evalue, other) for other, edge in graph[id].items() if other in group)
    link = graph[id][closest]["link"]
    return Member(id, closest, evalue, link.share if link.id == id else link.other_share)
