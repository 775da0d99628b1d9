"""Each kind of job: its lane, when it runs again, and its parameters."""

from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple, Self


class Lane(StrEnum):
    REFILL = "refill"
    REQUEST = "request"  # someone waits for it
    SLOW = "slow"
    IMPORT = "import"  # apart, as it takes minutes and cannot be cut into slices
    ENDPOINT = "endpoint"  # apart, as it waits for another server


class Runs(Enum):
    ONCE = auto()
    UNTIL_DONE = auto()  # after a failure it is tried again, with a growing pause
    IN_SLICES = auto()  # for as long as its result says `unfinished`. A failure ends it
    STANDING = auto()  # as UNTIL_DONE, and a project has one such job for good, which runs a slice at a time


class ImportParams(NamedTuple):
    import_id: int


class PurgeParams(NamedTuple):
    """A purge needs nothing but the job's project."""


class SimilarParams(NamedTuple):
    item_id: int | None
    label_id: int | None
    asked: bool  # search only the items that have been asked about
    unknown: bool = False  # search only the labelled items for which that label is unknown, the likeliest first


class SharesParams(NamedTuple):
    by: str | None  # a column of the project's files


class PackageParams(NamedTuple):
    model_id: int


class PredictParams(NamedTuple):
    items: list[Any]  # texts, rows, or pictures in base64
    version: int | None = None  # of the model. By default, the one that serves


class InspectParams(NamedTuple):
    training_id: int
    view: str
    first: str  # these two are the sentences at the ends of a path
    last: str


class ExplainParams(NamedTuple):
    query_id: int


class SuggestParams(NamedTuple):
    run_id: int


class ThemesParams(NamedTuple):
    among: str


class JobKind(StrEnum):
    lane: Lane
    runs: Runs
    params: type | None

    def __new__(cls, name: str, lane: Lane, runs: Runs, params: type | None = None) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.lane, kind.runs, kind.params = name, lane, runs, params
        return kind

    REFILL = "refill", Lane.REFILL, Runs.STANDING
    EMBED = "embed", Lane.SLOW, Runs.STANDING
    GENERATE = "generate", Lane.SLOW, Runs.STANDING
    GENERATE_AT_ENDPOINT = "generate_at_endpoint", Lane.ENDPOINT, Runs.STANDING
    TRAIN = "train", Lane.SLOW, Runs.STANDING
    BATCH_PREDICT = "rest", Lane.SLOW, Runs.STANDING
    ASSESS = "assess", Lane.SLOW, Runs.STANDING
    IMPORT = "import", Lane.IMPORT, Runs.ONCE, ImportParams
    PURGE = "purge", Lane.IMPORT, Runs.UNTIL_DONE, PurgeParams
    SIMILAR = "similar", Lane.REQUEST, Runs.ONCE, SimilarParams
    SHARES = "shares", Lane.REQUEST, Runs.ONCE, SharesParams
    PACKAGE = "package", Lane.REQUEST, Runs.ONCE, PackageParams
    PREDICT = "predict", Lane.REQUEST, Runs.ONCE, PredictParams
    INSPECT = "inspect", Lane.REQUEST, Runs.ONCE, InspectParams
    EXPLAIN = "explain", Lane.REQUEST, Runs.ONCE, ExplainParams
    THEMES = "themes", Lane.REQUEST, Runs.IN_SLICES, ThemesParams
    SUGGEST = "suggest", Lane.ENDPOINT, Runs.IN_SLICES, SuggestParams


STANDING = [kind for kind in JobKind if kind.runs == Runs.STANDING]
