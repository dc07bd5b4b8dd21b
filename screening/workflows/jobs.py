"""Job files: TOML that says what `melscreen run` is to do. Paths in them are relative to the job file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from pydantic_core import ErrorDetails

from screening.cluster import Cluster
from screening.errors import UsageError
from screening.search.settings import FLAG_EVALUE, Settings
from screening.workflows.measures import MEASURES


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


def _known_measures(limits: dict[str, float]) -> dict[str, float]:
    if unknown := sorted(limits.keys() - MEASURES.keys()):
        raise ValueError(f"there is no measure {unknown[0]!r}: the measures are {', '.join(MEASURES)}")
    return limits


Limits = Annotated[dict[str, Annotated[float, Field(ge=0, le=1)]], AfterValidator(_known_measures)]
JobPath = Annotated[Path, Field(strict=False), BeforeValidator(_path_text), AfterValidator(_beside_job_file)]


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


class PromptKeys(Model):
    """How much of the start of a piece its model was given."""

    prompt_notes: int | None = Field(default=None, ge=0)
    """The prompt is so many notes of the melody, with all that sounds before the next."""
    prompt_bars: int | None = Field(default=None, ge=0)
    """The prompt is so many bars, and any pickup."""
    prompt_seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The prompt is so many seconds from the start of the file."""

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if sum(getattr(self, key) is not None for key in PromptKeys.model_fields) > 1:
            raise ValueError("give only one of prompt_notes, prompt_bars and prompt_seconds")
        return self


class ReadingKeys(PromptKeys):
    """How an audit reads pieces."""

    prompts: JobPath | None = None
    """A CSV with the column id, and each piece's prompt_notes, prompt_bars, prompt_seconds or prompt_id."""
    track: Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)] | None = None
    """The part that holds the melody, by name or number."""
    metadata: JobPath | None = None
    """The metadata CSV."""


class SetKeys(ReadingKeys):
    """One or more sets of an audit, with keys of their own."""

    path: JobPath
    """A folder, an archive or a table. A * stands for any text."""
    name: str = ""
    """Its name in the results. By default, the end of its path."""

    @model_serializer(mode="wrap")
    def _as_given(self, whole: SerializerFunctionWrapHandler) -> Any:
        return whole(self)["path"] if self.model_fields_set == {"path"} else whole(self)


Sets = Annotated[
    list[
        Annotated[
            SetKeys,
            BeforeValidator(
                lambda given: given if isinstance(given, dict | SetKeys) else {"path": given},
                json_schema_input_type=str | SetKeys,
            ),
        ]
    ],
    BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else given),
]


class GateKeys(Model):
    """What a generated set must keep to. If one does not, the job exits with code 4."""

    max: Limits = {}
    """The most that each of these measures may be, from 0 to 1."""
    max_excess: Limits = {}
    """The most by which each of these may be above the baseline's."""
    on_interval: bool = False
    """Hold the upper ends of the 95% intervals to those limits, so that a small set cannot pass by luck."""
    fail_above_baseline: bool = False
    """Fail a set that the test shows to copy more than the baseline."""
    max_degenerate: float = Field(default=0.5, ge=0, le=1)
    """Where there is any other limit, fail a set if more than this share of its pieces are degenerate."""


class AuditKeys(ReadingKeys):
    """What an audit takes, in a job file or from Python, besides its sets."""

    baseline_sample: int = Field(500, ge=0)
    """Where no baseline is given, so many works of the catalog serve as one."""
    flag_evalue: float = Field(FLAG_EVALUE, gt=0, allow_inf_nan=False)
    """A piece is flagged if its closest work's evalue is at most this."""
    max_flag_rate: float | None = Field(default=None, ge=0, le=1)
    """The job exits with code 4 if a generated set's flag rate, from 0 to 1, is above this."""
    gate: GateKeys = GateKeys()
    report_pieces: int = Field(100, ge=0)
    """How many generated pieces get pages of evidence. The sets share them evenly."""
    find_closest: bool = True
    """Name the closest work of a piece that passes too. Without this, screening is several times quicker."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""

    def settings(self) -> Settings:
        """Those that find what a verdict needs."""
        return Settings(
            max_evalue=self.flag_evalue,
            flag_evalue=self.flag_evalue,
            at_least=int(self.find_closest),
            prior_art=False,
            unlisted_arrangements=True,
            exhaustive=self.exhaustive,
        )

    @property
    def whole_gate(self) -> GateKeys:
        """With `max_flag_rate` among its limits."""
        if self.max_flag_rate is None:
            return self.gate
        most = min(self.max_flag_rate, self.gate.max.get("flag_rate", 1))
        return self.gate.model_copy(update={"max": self.gate.max | {"flag_rate": most}})


class AuditJob(AuditKeys, Job):
    """Measures how much sets of generated pieces copy from the catalog, and registers nothing."""

    job: Literal["audit"]
    generated: Sets = Field(min_length=1)
    """Folders, archives or tables, each the output of one model or checkpoint. A * in a path stands for any text."""
    baseline: Sets = []
    """Folders, archives or tables of human-written pieces, which the others are compared with."""


class DuplicatesJob(Job):
    """Screens a catalog against itself, and groups the versions of each song."""

    job: Literal["duplicates"]
    report_works: int = Field(200, ge=1)
    """How many of the grouped works get pages of evidence."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""


Keys = TypeVar("Keys", bound=Model)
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
    return checked(job, keys, path)


def checked(model: type[Keys], keys: dict[str, Any], path: Path | None = None) -> Keys:
    """The keys of a job file at this path, or else of a call."""
    try:
        return model.model_validate(keys, context=path and path.absolute().parent)
    except ValidationError as error:
        place = f"{path}: " if path else ""
        raise UsageError("\n".join(place + _explain(fault, model) for fault in error.errors())) from None


def _explain(fault: ErrorDetails, job: type[Model]) -> str:
    key = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        message = f"unknown key. {_suggest(fault['loc'], job)}"
    elif fault["type"] == "missing":
        message = "this key is required"
    return f"{key}: {message}" if key else message


def _suggest(place: tuple[int | str, ...], job: type[Model]) -> str:
    if any(isinstance(step, int) for step in place):  # Only a set's keys lie in a list.
        place, job = place[-1:], SetKeys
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
