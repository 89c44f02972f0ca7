"""Design choices for the span systems, tried on the quick system's features and scored on validation.

Each row has one setting, a bias or a threshold, which is chosen on the same validation notes.

python -m benchmarks.tagger_choices TASK DATA
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import click
import numpy as np
from scipy import sparse

from baselines.spans.answers import Predicted, report
from baselines.spans.data import LabelledNotes, learnt_spans, read_labelled
from baselines.spans.decoding import Scored
from baselines.spans.features import token_features, tokenise
from baselines.spans.linear import SHARPNESS, linear_spans, tag_targets
from baselines.spans.settings import Decoding
from baselines.spans.svm import fit_machines
from baselines.spans.tags import Found, Tagset
from benchmarks.tagger_ablation import paired_change
from benchmarks.tagger_rivals import Note, SpanHead
from scorer.kinds.spans.notes import Span
from scorer.output.tables import TextTable
from scorer.tasks.task_files import load_task

_BIASES = (0.0, 0.5, -0.25, -0.5, -1.0, -1.5)
_THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


class Bench:
    def __init__(self, data: LabelledNotes) -> None:
        self.task, self.gold = data.task, data.gold(data.validation)
        tokenised = [*map(tokenise, data.texts)]
        rows = token_features(tokenised)
        used, columns = np.unique(rows.indices, return_inverse=True)
        rows = sparse.csr_matrix((rows.data, columns, rows.indptr), shape=(rows.shape[0], len(used)))
        notes, first = [], 0
        for name, note, spans in zip(data.names, tokenised, data.spans, strict=True):
            text, starts, ends = note.text, note.starts, note.ends
            own = rows[first : (first := first + len(starts))]
            notes.append(Note(name, text, starts, ends, own, learnt_spans(self.task, text, spans)))
        self.train, self.validation = notes[: data.validation.start], notes[data.validation.start :]

    def tagged(self, train: Sequence[Note], notes: Sequence[Note], per_category: bool) -> dict[str, Scored]:
        tagset = Tagset.of(self.task, per_category)
        targets = np.concatenate([tag_targets(tagset, tokenise(note.text), note.spans) for note in train])
        weights, bias = fit_machines(sparse.vstack([note.rows for note in train], "csr"), targets, 0.03, 42)
        return {
            note.name: Scored(note.text, note.starts, note.ends, SHARPNESS * (note.rows @ weights + bias))
            for note in notes
        }

    def decoded(self, scored: Mapping[str, Scored], settings: Decoding) -> Predicted:
        return linear_spans(scored, settings, self.task)

    def score(self, predicted: Predicted) -> float:
        return report(self.gold, predicted).score

    def tuned(self, scored: Mapping[str, Scored], overlaps: bool = False) -> tuple[Predicted, Decoding]:
        held_out = {note.name: scored[note.name] for note in self.validation}
        tried = (Decoding(overlaps=overlaps, outside_bias=bias) for bias in _BIASES)
        return max(
            ((self.decoded(held_out, one), one) for one in tried), key=lambda pair: self.score(pair[0])
        )


def comparisons(bench: Bench) -> Iterator[tuple[str, Predicted, Predicted]]:
    """Each choice's name, the spans without it, and the spans with it."""
    train, validation, categories = bench.train, bench.validation, Tagset.of(bench.task).categories
    scored = bench.tagged(train, validation, per_category=False)
    plain, _ = bench.tuned(scored)
    yield "Tags for each category", plain, bench.tuned(bench.tagged(train, validation, True), True)[0]

    head = SpanHead(train, categories)
    tried = ({note.name: head.spans(note, least) for note in validation} for least in _THRESHOLDS)
    yield "A span head", plain, max(tried, key=bench.score)

    labelled, unlabelled = train[::2], train[1::2]
    taught = bench.tagged(labelled, [*unlabelled, *validation], per_category=False)
    teacher, settings = bench.tuned(taught)
    found = bench.decoded(taught, settings)
    surest = sorted(unlabelled, key=lambda note: -_confidence(found[note.name]))[: len(unlabelled) // 2]
    added = [replace(note, spans=[Span(*span[:3]) for span in found[note.name]]) for note in surest]
    pupil, _ = bench.tuned(bench.tagged([*labelled, *added], validation, per_category=False))
    yield "Pseudo-labels, with half the training notes unlabelled", teacher, pupil


def _confidence(spans: Sequence[Found]) -> float:
    return sum(span.confidence for span in spans) / max(1, len(spans))


@click.command(help=__doc__)
@click.argument("task")
@click.argument("data")
def main(task: str, data: str) -> None:
    bench, rows = Bench(read_labelled(load_task(task), data)), []
    for name, *both in comparisons(bench):
        before, after = (report(bench.gold, one) for one in both)
        _, low, high = paired_change(before, after)
        rows.append([name, f"{before.score:.3f}", f"{after.score:.3f}", f"{low:+.3f} to {high:+.3f}"])
    header = ["Choice", "Without", "With", "Change, 95% interval"]
    click.echo(TextTable(f"{data}, validation", header, rows).markdown())


if __name__ == "__main__":
    main()
