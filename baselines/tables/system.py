"""What the systems that read tables share: all but how a model is fitted and loaded."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
from typing_extensions import TypeVar

from baselines.runs.folder import Run, digest_of
from baselines.runs.system import Answerer, Metrics, Request, System
from baselines.tables.data import LabelData, read_dataset, read_inputs, read_test
from baselines.tables.held_out import DECISION, HeldOut, read_held_out
from baselines.tables.int8_check import settle_int8
from baselines.tables.models import Model, before_tuning, int8_is_unsettled
from baselines.tables.probabilities import probability_table
from baselines.tables.pseudo import pseudo_labelled
from baselines.tables.reports import Splits, write_mistakes, write_reports
from baselines.tables.rerank import Reranker
from baselines.tables.rules.rule import Decided, Decision, LabelLists, Rule, cross_fitted
from baselines.tables.settings import OneLabelPrediction, TableRecipe
from baselines.tables.text import clean
from scorer.core.counts import Floats
from scorer.kinds.table_task import TableTask

R = TypeVar("R", bound=TableRecipe, default=TableRecipe)
T = TypeVar("T", bound=TableTask, default=TableTask)
# With thousands of labels, the logits of a whole test set would not fit in memory.
_CELLS_AT_ONCE = 20_000_000
_TEST = "test.safetensors"


def rows_at_once(task: TableTask) -> int:
    return max(1, _CELLS_AT_ONCE // len(task.labels))


class TableSystem(System[R, T, LabelData]):
    @property
    @abstractmethod
    def rule(self) -> Rule: ...

    @abstractmethod
    def load_model(self, part: Run[R, T]) -> Model: ...

    def load_models(self) -> Iterable[Model]:
        """One at a time, so that only one fold's need be in memory."""
        return map(self.load_model, self.run.parts())

    def read(self, source: str) -> LabelData:
        data = read_dataset(self.run, source, self.rule.read_table)
        self.rule.check(data, source, self.run.recipe.folds)
        return data

    def pseudo_labeller(self) -> Callable[[Run[R, T], LabelData], LabelData]:
        if not self.rule.one_label:
            return super().pseudo_labeller()
        return lambda teacher, data: pseudo_labelled(teacher, self.load_model(before_tuning(teacher)), data)

    def tune(self, dataset: Callable[[], LabelData]) -> Metrics:
        run, rule, held = self.run, self.rule, read_held_out(self.run)
        if int8_is_unsettled(run):
            run, held = settle_int8(run, held, dataset().rows, rule, self.load_model)
        tuned, raw = rule.fit(held), rule.decision_type.raw(held.counts)
        tuned.announce()
        run.write_json(DECISION, asdict(tuned.final))
        decided = cross_fitted(tuned, held.logits)
        write_mistakes(run, rule, decided, held)
        splits: Splits = {"validation": (held, raw.decide(held.logits), decided)}
        if test := read_test(run, rule.read_table):
            logits = type(self)(run)._test_logits(test.texts)
            splits["test"] = test, raw.decide(logits), tuned.final.decide(logits)
        return write_reports(run, rule, splits) | tuned.metrics()

    def _test_logits(self, texts: Sequence[str]) -> Floats:
        """Kept, so that tuning again runs no model. They serve while the texts and settings are the same."""
        run = self.run
        depends_on = [texts, run.recipe.prediction.model_dump()]
        digest = np.frombuffer(bytes.fromhex(digest_of(depends_on)), np.uint8)
        if not (run.folder / _TEST).is_file() or (run.read_arrays(_TEST)["digest"] != digest).any():
            run.write_arrays(_TEST, {"logits": self.logits(texts), "digest": digest})
        return run.read_arrays(_TEST)["logits"]

    def logits(self, texts: Sequence[str], models: Sequence[Model] = ()) -> Floats:
        """The mean over the run's models, for cleaned texts."""
        return np.mean([model(texts) for model in models or self.load_models()], axis=0)

    def pieces(
        self, texts: Sequence[str], models: Sequence[Model] = ()
    ) -> Iterator[tuple[list[str], Floats]]:
        """The texts cleaned, with their logits, as many at a time as there is room for."""
        size = rows_at_once(self.run.task)
        if len(texts) > size and not models:
            # Otherwise each piece would load them again.
            models = list(self.load_models())
        for start in range(0, len(texts), size):
            piece = [clean(text, self.run.recipe.data) for text in texts[start : start + size]]
            yield piece, self.logits(piece, models)

    def decision(self) -> Decision:
        """The tuned one, unless `prediction.decision` is "raw"."""
        tuned = self.rule.stored(self.run)
        return tuned.raw(tuned.counts) if self.run.recipe.prediction.decision == "raw" else tuned

    def probabilities(self, texts: Sequence[str], models: Sequence[Model] = ()) -> Iterator[Floats]:
        decision = self.decision()
        return (decision.probabilities(logits) for _, logits in self.pieces(texts, models))

    def held_out_probabilities(self) -> tuple[HeldOut, Floats]:
        """Neither the model nor the tuning behind a row has seen its label."""
        held = read_held_out(self.run)
        if self.run.recipe.prediction.decision == "raw":
            return held, self.decision().probabilities(held.logits)
        # Runs of formats 1 and 2 dropped no step.
        tuned = self.rule.fit(held, self.run.metrics.get("tuning", {}).get("dropped", ()))
        return held, tuned.spliced(lambda decision, rows: decision.probabilities(held.logits[rows]))

    def predict(self, request: Request) -> str:
        if request.held_out:
            held, probabilities = self.held_out_probabilities()
            return probability_table(self.run.task, held.names(), [probabilities])
        inputs = read_inputs(self.run, request.input)
        if request.probabilities:
            return probability_table(self.run.task, inputs.ids, self.probabilities(inputs.texts))
        return self.rule.submission(inputs.ids, *self.label(inputs.texts, request))

    def label(self, texts: Sequence[str], request: Request) -> tuple[LabelLists, list[float]]:
        """Each text's labels and, if the request asks for it, their confidence."""
        reranker, decision = self._reranker(request), self.decision()
        labels: LabelLists = []
        confidence: list[float] = []
        for piece, logits in self.pieces(texts):
            if reranker:
                classes = reranker.choose(piece, decision.adjusted_logits(logits))
            else:
                classes = decision.classes(logits)
            labels += self.rule.label_lists(classes)
            if request.confidence:
                confidence += Decided(classes, decision.chances(logits)).confidence().tolist()
        return labels, confidence

    def _reranker(self, request: Request) -> Reranker | None:
        settings = self.run.recipe.prediction
        if (request.rerank_url or request.rerank_model) and isinstance(settings, OneLabelPrediction):
            return Reranker(self.run, settings.rerank, request)
        return None

    def load(self) -> Answerer:
        models, decision, rule = list(self.load_models()), self.decision(), self.rule

        def answer(texts: Sequence[str], probabilities: bool) -> Sequence[object]:
            written = self.run.task.written
            if probabilities:
                rows = (row for piece in self.probabilities(texts, models) for row in piece.tolist())
                return [dict(zip(map(written, self.run.task.labels), row, strict=True)) for row in rows]
            pieces = (logits for _, logits in self.pieces(texts, models))
            lists = [labels for logits in pieces for labels in rule.label_lists(decision.classes(logits))]
            return [written(own[0]) if rule.one_label else [*map(written, own)] for own in lists]

        return answer
