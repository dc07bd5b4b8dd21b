"""Job files: TOML that says what `melscreen run` is to do. Paths in them are relative to the job file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from screening.cluster import Cluster
from screening.errors import UsageError
from screening.search.settings import FLAG_EVALUE, Settings


def _path_text(text: object) -> object:
    if not isinstance(text, str | Path):
        raise ValueError("must be a path in quotes")
    if text == "":
        raise ValueError("is empty: give a path")
    return text


def _beside_job_file(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).resolve()


def _known_method(spec: str) -> str:
    from screening.similarity.methods import spell

    try:
        return spell(spec)
    except UsageError as error:
        raise ValueError(str(error)) from None


JobPath = Annotated[Path, Field(strict=False), BeforeValidator(_path_text), AfterValidator(_beside_job_file)]
Paths = Annotated[list[JobPath], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Model(BaseModel):
    """A TOML table or JSON object with no unknown key and no value of the wrong type."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, use_attribute_docstrings=True, ser_json_inf_nan="strings"
    )


class ClusterKeys(Model):
    """Where the work runs. With no keys, on this machine's cores."""

    workers: int | None = Field(default=None, ge=1)
    """How many processes to use on this machine."""
    scheduler: str | None = None
    """The address of a running Dask scheduler, such as tls://scheduler:8786."""
    tls_ca_file: JobPath | None = None
    """The certificate of the cluster's authority."""
    tls_cert: JobPath | None = None
    """This client's certificate."""
    tls_key: JobPath | None = None
    """This client's private key."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        try:
            self.cluster()
        except UsageError as error:
            raise ValueError(str(error)) from None
        return self

    def cluster(self) -> Cluster:
        return Cluster(**dict(self))


class ScreeningKeys(Model):
    """The method and the cut-offs, as for `melscreen screen`."""

    method: Annotated[str, AfterValidator(_known_method)] = Settings.method
    """A method's name, then any parameters: "paper length=5 overlap=0.8"."""
    top: int | None = Field(default=Settings.top, ge=1)
    """The most hits for one stretch of a work. Left out, it is ten, of which three may be copies of one song."""
    max_evalue: float = Field(default=Settings.max_evalue, gt=0)
    """Less significant hits are left out. inf keeps them all."""
    exhaustive: bool = Settings.exhaustive
    """Score every work, with no prefilter."""

    def settings(self) -> Settings:
        return Settings(**dict(self))


class Job(Model):
    """What every job names."""

    catalog: JobPath
    """The catalog's folder."""
    results: JobPath
    """The folder that the job writes to."""
    cluster: ClusterKeys = ClusterKeys()


class NightlyJob(Job):
    """Screens the new files in an inbox, writes a dated folder, and then registers them."""

    job: Literal["nightly"]
    inbox: JobPath
    """The folder where new files arrive. It is searched recursively, and never changed."""
    metadata: JobPath | None = None
    """The metadata CSV. By default, every CSV file in the inbox."""
    require_metadata: bool = False
    """A music file waits until the metadata CSV has a row for it."""
    replace: bool = False
    """A file with other notes replaces the work that has its id, sender and writers, with no instruction."""
    retention_days: float | None = Field(default=None, ge=0, le=1_000_000)
    """How long old versions are kept for replays. By default the catalog's own setting, which starts at 90."""
    settle_seconds: float = Field(2, ge=0, le=3600)
    """How long a new file must stay unchanged to count as fully copied."""
    screening: ScreeningKeys = ScreeningKeys()

    @model_validator(mode="after")
    def _outside_the_inbox(self) -> Self:
        for key in ("catalog", "results"):
            if getattr(self, key).is_relative_to(self.inbox):
                raise ValueError(f"{key}: must lie outside the inbox, or its files would be taken for new works")
        return self


class AuditJob(Job):
    """Screens sets of generated pieces, reports each set's flag rate, and registers nothing."""

    job: Literal["audit"]
    generated: Paths = Field(min_length=1)
    """Folders, archives or tables, each the output of one model or checkpoint. A * in a path stands for any text."""
    baseline: Paths = []
    """Folders, archives or tables of human-written pieces, whose flag rates are set beside the others."""
    flag_evalue: float = Field(FLAG_EVALUE, gt=0, allow_inf_nan=False)
    """A piece is flagged if its closest work's evalue is at most this."""
    max_flag_rate: float | None = Field(default=None, ge=0, le=1)
    """The job exits with code 4 if a generated set's flag rate, from 0 to 1, is above this."""
    report_pieces: int = Field(100, ge=1)
    """How many of the most significant flagged pieces get pages of evidence."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""


class DuplicatesJob(Job):
    """Screens a catalog against itself, and groups the versions of each song."""

    job: Literal["duplicates"]
    report_works: int = Field(200, ge=1)
    """How many of the grouped works get pages of evidence."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""


AnyJob = NightlyJob | AuditJob | DuplicatesJob
JOBS: dict[str, type[AnyJob]] = {get_args(job.model_fields["job"].annotation)[0]: job for job in get_args(AnyJob)}


def load_job(path: Path) -> AnyJob:
    """Read and check a job file. The error names every key that is wrong."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Give the path of a job file.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error}") from None
    job = JOBS.get(str(keys.get("job")))
    if job is None:
        raise UsageError(f"{path}: job: must be one of {', '.join(map(repr, JOBS))}")
    try:
        return job.model_validate(keys, context=path.absolute().parent)
    except ValidationError as error:
        raise UsageError("\n".join(f"{path}: {_explain(fault, job)}" for fault in error.errors())) from None


def _explain(fault: ErrorDetails, job: type[Model]) -> str:
    key = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        message = f"unknown key. {_suggest(fault['loc'], job)}"
    elif fault["type"] == "missing":
        message = "this key is required"
    return f"{key}: {message}" if key else message


def _suggest(place: tuple[int | str, ...], job: type[Model]) -> str:
    known = {key.rpartition(".")[2]: key for key in _keys(job)}
    for near in difflib.get_close_matches(str(place[-1]), known, n=1):
        # TOML gives a key that is added at the end of the file to the last table.
        misplaced = len(place) > 1 and "." not in known[near]
        return f"Did you mean {known[near]}{', above the first table' if misplaced else ''}?"
    return f"The keys are {', '.join(known.values())}"


def _keys(model: type[Model]) -> list[str]:
    """Every key that a job file may have, those of its tables in dotted form."""
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        if isinstance(field.default, Model):
            keys += [f"{name}.{inner}" for inner in _keys(type(field.default))]
    return keys
