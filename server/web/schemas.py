"""The API's bodies.

The API's description names each without its `Json`, which here keeps it apart from the thing that it shows.
"""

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


class FailureJson(_Body):
    message: str


class InvalidJson(FailureJson):
    problems: list[str] = Field(description="The first 20.")
    total: int


class QuotaJson(_Body):
    daily_left: int | None = Field(description="Null where unlimited.")
    total_left: int | None = Field(description="Null where unlimited.")
    resets_at: datetime | None = Field(description="Null if the next day brings no more uploads.")


class GroupJson(_Body):
    """A withheld group has no dimension, name or size. It has a score where that counts in the ranking."""

    dimension: str | None
    name: str | None
    items: int | None
    score: float | None


class SubmissionJson(_Body):
    id: int
    digest: str = Field(description="SHA-256 of the file as it was uploaded.")
    received_at: datetime
    system: str
    description: str
    paper_url: str
    code_url: str
    outside_data: bool | None = Field(description="Null if the team has not said.")
    part: Part | None = Field(
        description="What the score is on. Null, like the score, while scores are hidden."
    )
    score: float | None
    metrics: dict[str, float] | None
    worst_group: GroupJson | None
    final: bool = Field(description="Whether this is the team's final entry.")
    warnings: list[str]


class _TeamInPhase(_Body):
    task: str
    phase: str
    quota: QuotaJson
    final_id: int | None = Field(
        description="The team's final entry. Where the best upload counts, null until publication."
    )
    final_rule: str = Field(description="Which upload counts, in a sentence.")


class ReceiptJson(_TeamInPhase, SubmissionJson):
    repeat: bool
    updated: list[str] = Field(description="Which of system and description a repeat has changed.")


class HistoryJson(_TeamInPhase):
    closes: datetime | None = Field(description="The team's own deadline.")
    submissions: list[SubmissionJson]


class BaselineJson(_Body):
    id: int
    team: str
    system: str
    received_at: datetime
    score: float
    metrics: dict[str, float]
    worst_group: GroupJson | None
    interval: list[float] | None = Field(description="Low and high, at 95%. Final boards only.")
    shuffled_worst_group: float | None = Field(description="Expected with group labels shuffled. Final only.")


class EntryJson(BaselineJson):
    rank: int
    rank_range: list[int] | None = Field(
        description="Best and worst rank that the clear leads allow. Final boards only."
    )
    best_of: int | None = Field(description="How many uploads this is the best of, where the best counts.")
    tier: int | None = Field(description="Each team is clearly ahead of all in later tiers. Final only.")


class LeaderboardJson(_Body):
    task: str
    phase: str
    part: Part | None = Field(description="Null, with no entries, while scores are hidden.")
    tie_rule: str
    fed_back: bool = Field(description="True if these published results are on items that gave live scores.")
    entries: list[EntryJson]
    baselines: list[BaselineJson]


class PhaseJson(_Body):
    name: str
    title: str
    status: Literal["upcoming", "open", "closed", "published"]
    scores: Literal["live", "blind"]
    final_entry: Literal["chosen", "best"]
    feedback: Literal["summary", "detailed"]
    opens: datetime | None
    closes: datetime | None
    daily_quota: int | None
    total_quota: int | None


class TaskJson(_Body):
    name: str
    title: str
    phases: list[PhaseJson]


class TasksJson(_Body):
    tasks: list[TaskJson]
