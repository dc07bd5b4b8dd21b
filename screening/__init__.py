"""Screens melodies against a large catalog for copying. See docs/api.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screening.api import Catalog as Catalog
    from screening.api import Results as Results
    from screening.api import compare as compare
    from screening.api import exhibit as exhibit
    from screening.cluster import Cluster as Cluster
    from screening.errors import MelscreenError as MelscreenError
    from screening.reading.one_file import read as read
    from screening.reading.tables import melody as melody
    from screening.search.hits import Hit as Hit
    from screening.workflows.audit.verdict import judge as judge
    from screening.works import Work as Work

__version__ = "0.2.0"
_HOMES = {
    "Catalog": "api",
    "Cluster": "cluster",
    "Hit": "search.hits",
    "MelscreenError": "errors",
    "Results": "api",
    "Work": "works",
    "compare": "api",
    "exhibit": "api",
    "judge": "workflows.audit.verdict",
    "melody": "reading.tables",
    "read": "reading.one_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
