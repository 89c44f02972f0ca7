"""A MedDec folder as training and validation data, read by the scorer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from baselines.run import Run, is_main_process
from baselines.spans.tags import Found
from baselines.systems import Request, training_share
from scorer.commandline import warn
from scorer.core.task import Task
from scorer.evaluation import Report, evaluate
from scorer.kinds.spans.annotations import Corpus, read_corpus
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.notes import Span, read_notes, read_split
from scorer.kinds.spans.refine import widen
from scorer.kinds.spans.submission import span_records, span_submission
from scorer.reading.problems import InputError, plural, shown, some

Predicted = Mapping[str, Sequence[Found]]
_LAYOUT = ("data", "raw_text", "splits/train.txt", "splits/val.txt")


@dataclass(frozen=True, repr=False)
class SpanData:
    """Training notes, their spans widened to whole words, and the validation gold."""

    notes: dict[str, str]
    spans: dict[str, list[Span]]
    validation: SpanGold
    stats_csv: Path | None

    @property
    def validation_notes(self) -> dict[str, str]:
        return self.validation.inputs.notes

    def identity(self) -> Any:
        return [self.notes, self.spans, self.validation.digest]


def read_data(run: Run, folder: str) -> SpanData:
    train = _read_part(run.task, folder, "train")
    validation = read_gold(run.task, folder, "val", run.recipe.tokenizer)
    if shared := [shown(name) for name in validation.ids if name in train.notes]:
        raise InputError(
            f"{folder}: train.txt and val.txt share {plural(len(shared), 'note')} ({some(shared)}); "
            "keep each in one, or validation flatters the system"
        )
    notes = {name: train.notes[name] for name in training_share(list(train.notes), run.recipe)}
    spans = {name: _usable(text, train.spans[name]) for name, text in notes.items()}
    if not any(spans.values()):
        raise InputError(f"{folder}: no training note has a span of category {run.task.describe_labels()}")
    if is_main_process():
        warn(f"training data: {warning}" for warning in train.warnings)
        warn(f"validation data: {warning}" for warning in validation.warnings)
    return SpanData(notes, spans, validation, _stats_csv(folder))


def read_gold(task: Task, folder: str, split: str, tokenizer: str | None = None) -> SpanGold:
    task = replace(task, tokenizer=tokenizer or task.tokenizer)
    return SpanGold.prepare(task, _read_part(task, folder, split), _stats_csv(folder))


def read_input(request: Request) -> dict[str, str]:
    return read_notes(request.input, read_split(request.split_file) if request.split_file else None)


def report(gold: SpanGold, predicted: Predicted) -> Report:
    return evaluate(gold, span_records(_triples(predicted)))


def submission(predicted: Predicted) -> str:
    return span_submission(_triples(predicted))


def validation_metrics(gold: SpanGold, predicted: Predicted) -> dict[str, Any]:
    result = report(gold, predicted)
    worst = result.scores.worst
    return {
        "score": result.score,
        **result.scores.metrics,
        "worst_group_score": worst.score if worst else None,
        "signature": result.signature,
    }


def _triples(predicted: Predicted) -> dict[str, list[tuple[int, int, int]]]:
    return {name: [span[:3] for span in spans] for name, spans in predicted.items()}


def _read_part(task: Task, folder: str, split: str) -> Corpus:
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{folder}: no such folder; --data must name one with {', '.join(_LAYOUT)}")
    if absent := [name for name in _LAYOUT if not (root / name).exists()]:
        raise InputError(f"{folder}: lacks {', '.join(absent)}; a MedDec folder has {', '.join(_LAYOUT)}")
    return read_corpus(task, root / "data", root / "raw_text", root / "splits" / f"{split}.txt")


def _stats_csv(folder: str) -> Path | None:
    path = Path(folder, "stats.csv")
    return path if path.exists() else None


def _usable(text: str, spans: Sequence[Span]) -> list[Span]:
    within = ((max(start, 0), min(end, len(text)), category) for start, end, category in spans)
    return [Span(*widen(text, start, end), category) for start, end, category in within if start < end]
