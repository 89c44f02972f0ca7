"""The API's bodies. Fields may be added within version 1, but none changes or goes."""

from datetime import datetime
from typing import Literal

from apiflask.fields import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from server.text import MAX_DESCRIPTION, MAX_NAME

Part = Literal["public", "final"]


class _Body(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class UploadForm(BaseModel):
    file: UploadFile = Field(description="The predictions: bare, gzipped or zipped.")
    phase: str = Field("", description="Needed only when several phases of the task are open.")
    system: str = Field("", max_length=MAX_NAME, description="A name to show on the board.")
    description: str = Field("", max_length=MAX_DESCRIPTION)


class PhaseQuery(BaseModel):
    phase: str = Field("", description="By default the task's current phase.")


class BoardQuery(PhaseQuery):
    part: Part | Literal[""] = Field("", description="By default final once published, and public before.")


class Failure(_Body):
    message: str


class Invalid(Failure):
    problems: list[str] = Field(description="The first 20.")
    total: int


class Quota(_Body):
    daily_left: int | None = Field(description="Null where unlimited.")
    total_left: int | None = Field(description="Null where unlimited.")
    resets_at: datetime | None


class Group(_Body):
    """The fields are null when the group is too small to show."""

    dimension: str | None
    name: str | None
    items: int | None
    score: float | None


class Submission(_Body):
    id: int
    digest: str = Field(description="SHA-256 of the file as it was uploaded.")
    received_at: datetime
    system: str
    description: str
    part: Part | None = Field(
        description="What the score is on. Null, like the score, while scores are hidden."
    )
    score: float | None
    metrics: dict[str, float] | None
    worst_group: Group | None
    final: bool = Field(description="Whether this is the team's final entry, by choice or as the fallback.")
    warnings: list[str]


class Receipt(Submission):
    task: str
    phase: str
    repeat: bool
    quota: Quota


class History(_Body):
    task: str
    phase: str
    closes: datetime | None = Field(description="The team's own deadline.")
    quota: Quota
    submissions: list[Submission]


class Baseline(_Body):
    id: int
    team: str
    system: str
    received_at: datetime
    score: float
    metrics: dict[str, float]
    worst_group: Group | None
    interval: list[float] | None = Field(description="Low and high, at 95%. Final boards only.")
    shuffled_worst_group: float | None = Field(description="Expected with group labels shuffled. Final only.")


class Entry(Baseline):
    rank: int
    rank_range: list[int] | None = Field(description="Best and worst rank, at 95%. Final boards only.")
    p_next: float | None = Field(description="Holm-corrected p-value against the next team.")
    tied_with_next: bool | None = Field(description="True if the two cannot be told apart.")


class Leaderboard(_Body):
    task: str
    phase: str
    part: Part | None = Field(description="Null, with no entries, while scores are hidden.")
    tie_rule: str
    entries: list[Entry]
    baselines: list[Baseline]


class Phase(_Body):
    name: str
    title: str
    status: Literal["upcoming", "open", "closed", "published"]
    scores: Literal["live", "blind"]
    opens: datetime | None
    closes: datetime | None
    daily_quota: int | None
    total_quota: int | None


class Task(_Body):
    name: str
    title: str
    phases: list[Phase]


class Tasks(_Body):
    tasks: list[Task]
