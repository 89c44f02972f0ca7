"""An event's rules: `event.toml`, and the Markdown pages that it names."""

import difflib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from scorer.core.task import TASK_NAME
from scorer.reading.files import MAX_BYTES, MEGABYTE, Source
from scorer.reading.problems import InputError, Problems
from server.errors import NotFound
from server.times import parse_time

RULES_FILE = "event.toml"
RULES_VERSION = 1
UNLIMITED = "unlimited"
# The best of many uploads wins by luck alone.
BEST_QUOTA = 3


def checked_name(name: str) -> str:
    if not TASK_NAME.fullmatch(name):
        raise InputError("a name must be 1 to 64 letters, digits, dots, hyphens or underscores")
    return name


def _page_file(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in name or path.suffix != ".md":
        raise ValueError('name a .md file inside the event folder, such as "pages/rules.md"')
    return str(path)


Name = Annotated[str, AfterValidator(checked_name)]
PageFile = Annotated[str, AfterValidator(_page_file)]
Moment = Annotated[datetime, BeforeValidator(parse_time)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Phase(_Table):
    title: str = ""
    gold: Name
    # No default: a forgotten line must not reveal scores.
    scores: Literal["live", "blind"]
    opens: Moment | None = None
    closes: Moment | None = None
    daily_quota: Count | None = None
    total_quota: Count | None = None
    # Which of a team's uploads the final board ranks: the one it chose, or its best on the final part.
    final_entry: Literal["chosen", "best"] = "chosen"
    # Figures for each class and subgroup let a team work out the public answers in far fewer uploads.
    feedback: Literal["summary", "detailed"] = "summary"
    _names: tuple[str, str] = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _total_quota(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        quota = table.get("total_quota", BEST_QUOTA if table.get("final_entry") == "best" else None)
        return table | {"total_quota": None if quota == UNLIMITED else quota}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValueError("closes must be later than opens")
        return self

    @property
    def task(self) -> str:
        return self._names[0]

    @property
    def name(self) -> str:
        return self._names[1]

    @property
    def key(self) -> str:
        """What the database and messages call this phase."""
        return "/".join(self._names)

    def has_begun(self, moment: datetime) -> bool:
        return self.opens is None or self.opens <= moment


class TaskRules(_Table):
    title: str = ""
    page: PageFile | None = None
    phases: dict[Name, Phase] = Field(min_length=1)


class Page(_Table):
    title: str
    file: PageFile


class Throttles(_Table):
    """How many of each are allowed in ten minutes."""

    failed_sign_ins: Count = 10
    registrations: Count = 10
    invalid_uploads: Count = 20


class Rules(_Table):
    version: Literal[1]
    title: str = Field(min_length=1)
    subtitle: str = ""
    home: PageFile | None = None
    terms: PageFile | None = None
    registration: Literal["open", "approved", "closed"] = "closed"
    decimals: int = Field(default=4, ge=1, le=8)
    min_group_size: Count = 3
    max_upload_mb: int = Field(default=MAX_BYTES // MEGABYTE, ge=1, le=500)
    throttles: Throttles = Throttles()
    pages: dict[Name, Page] = {}
    tasks: dict[Name, TaskRules] = {}
    _texts: dict[str, str] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.registration != "closed" and not self.terms:
            raise ValueError('registration needs terms to accept; add terms = "pages/terms.md"')
        for task_name, task in self.tasks.items():
            task.title = task.title or task_name
            for name, phase in task.phases.items():
                phase.title = phase.title or name.capitalize()
                phase._names = (task_name, name)
        return self

    @property
    def max_bytes(self) -> int:
        return self.max_upload_mb * MEGABYTE

    def files(self) -> list[str]:
        named = [self.home, self.terms, *(page.file for page in self.pages.values())]
        return sorted({name for name in named + [task.page for task in self.tasks.values()] if name})

    def text(self, file: str | None) -> str:
        return self._texts[file] if file else ""

    def phases(self) -> Iterator[Phase]:
        for task in self.tasks.values():
            yield from task.phases.values()

    def task(self, name: str) -> TaskRules:
        if name not in self.tasks:
            raise NotFound(f"No such task. This event has: {', '.join(self.tasks) or 'none yet'}.")
        return self.tasks[name]

    def phase(self, task: str, name: str | None) -> Phase:
        """The name may be left out where the task has one phase."""
        phases = self.task(task).phases
        if name is None and len(phases) == 1:
            return next(iter(phases.values()))
        if name not in phases:
            raise NotFound(f"Name one of the phases of {task}: {', '.join(phases)}.")
        return phases[name]

    def phase_by_key(self, key: str) -> Phase:
        task, _, name = key.partition("/")
        return self.phase(task, name)


def read_rules(folder: Path) -> Rules:
    path = folder / RULES_FILE
    if not path.is_file():
        raise InputError(f"{folder}: no {RULES_FILE} here; create an event with `leaderboard init`")
    return parse_rules(Source.read(path).text(), folder)


def parse_rules(text: str, folder: Path) -> Rules:
    path = folder / RULES_FILE
    settings = Source(str(path), text.encode()).toml()
    if isinstance(version := settings.get("version"), int) and version > RULES_VERSION:
        raise InputError(
            f"{path}: version {version} is newer than this release reads ({RULES_VERSION}); "
            "upgrade medtask-kit"
        )
    problems = Problems()
    try:
        rules = Rules.model_validate(settings)
    except ValidationError as error:
        for fault in error.errors():
            problems.add(f"{path}: {'.'.join(map(str, fault['loc']))}".removesuffix(": "), _advice(fault))
        raise InputError(problems.listed, problems.total) from None
    for name in rules.files():
        try:
            rules._texts[name] = Source.read(folder / name).text()
        except InputError as error:
            problems.include(error)
    problems.raise_any()
    return rules


def _advice(fault: Any) -> str:
    if fault["type"] == "extra_forbidden":
        keys = [key for table in _Table.__subclasses__() for key in table.model_fields]
        nearest = difflib.get_close_matches(fault["loc"][-1], keys, n=1)
        if nearest == [fault["loc"][-1]]:
            return "this key belongs to another table; the event's own keys go above the first [table]"
        return "unknown key" + (f"; did you mean {nearest[0]}?" if nearest else "")
    if fault["loc"][-1:] == ("total_quota",):
        return f'should be from 1 to 1,000,000, or "{UNLIMITED}" for no limit'
    if fault["type"] == "greater_than_equal" and fault["loc"][-1] == "daily_quota":
        return "should be 1 or more; leave the key out for no limit"
    if fault["type"] == "missing":
        return "this key is missing"
    return str(fault["msg"]).removeprefix("Value error, ").replace("Input should", "should")
