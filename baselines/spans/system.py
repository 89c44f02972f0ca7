"""What the two span systems share."""

from abc import abstractmethod
from collections.abc import Sequence

from typing_extensions import TypeVar

from baselines.runs.system import Answerer, Request, System
from baselines.spans.answers import Finder, as_records, read_input, submission
from baselines.spans.data import SpanData, read_spans
from baselines.spans.settings import SpanRecipe
from baselines.spans.tuning import check_tuning
from scorer.kinds.spans.task import SpanTask

R = TypeVar("R", bound=SpanRecipe, default=SpanRecipe)


class SpanSystem(System[R, SpanTask, SpanData]):
    @abstractmethod
    def finder(self) -> Finder:
        """Loads the run's models."""

    def read(self, source: str) -> SpanData:
        return read_spans(self.run, source)

    def check(self, data: SpanData) -> None:
        check_tuning(self.run)

    def predict(self, request: Request) -> str:
        notes = read_input(request)
        return submission(self.run.task, self.finder()(notes), request.confidence)

    def load(self) -> Answerer:
        find = self.finder()

        def answer(texts: Sequence[str], confidence: bool) -> list[object]:
            found = find({str(index): text for index, text in enumerate(texts)})
            return [record["predictions"] for record in as_records(self.run.task, found, confidence)]

        return answer
