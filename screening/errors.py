"""The errors that melscreen raises on purpose. Each message names the thing, the cause and what to do next."""


class MelscreenError(Exception):
    """The root of all of them."""


class UsageError(MelscreenError):
    """An option or argument makes no sense."""


class InputError(MelscreenError):
    """A music file, table, CSV or job file cannot be used."""


class CatalogError(MelscreenError):
    """A catalog cannot be opened or changed."""


class ClusterError(MelscreenError):
    """The Dask cluster cannot do the work."""
