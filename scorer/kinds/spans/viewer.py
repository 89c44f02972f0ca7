"""A note cut into stretches on which gold and predictions do not change."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from scorer.kinds.spans.span import Span


@dataclass(frozen=True, repr=False)
class Stretch:
    """`gold` and `predicted` are the categories over the text; `ending` tags the spans that end with it."""

    text: str
    gold: list[int]
    predicted: list[int]
    ending: list[str]

    @property
    def verdict(self) -> str:
        if self.gold and self.predicted:
            return "agree" if set(self.gold) & set(self.predicted) else "differ"
        return "gold" if self.gold else "predicted" if self.predicted else ""


def stretches(text: str, gold: list[Span], predicted: list[Span]) -> Iterator[Stretch]:
    changes: dict[int, Counter[tuple[str, int]]] = defaultdict(Counter)
    endings = defaultdict(set)
    for side, spans in (("G", gold), ("P", predicted)):
        for category, fragment in ((span.category, each) for span in spans for each in span.fragments):
            start, end, _ = slice(*fragment).indices(len(text))
            if start < end:
                changes[start][side, category] += 1
                changes[end][side, category] -= 1
                endings[end].add(f"{side}{category}")
    open_spans: Counter[tuple[str, int]] = Counter()
    for start, end in pairwise(sorted({0, len(text), *changes})):
        open_spans.update(changes[start])
        over = sorted(+open_spans)
        in_gold, in_predictions = ([category for side, category in over if side == own] for own in "GP")
        yield Stretch(text[start:end], in_gold, in_predictions, sorted(endings[end]))
