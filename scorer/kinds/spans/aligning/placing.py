"""From a model's answers to spans, with an account of each one that has no place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from scorer.core.alignment import Alignment, Unplaced
from scorer.kinds.coverage import Coverage
from scorer.kinds.spans.aligning.answer_files import ModelAnswers
from scorer.kinds.spans.aligning.copies import AlignedCopy
from scorer.kinds.spans.aligning.folding import FoldedText, fold
from scorer.kinds.spans.aligning.listed import Quote, embedded_json, listed_quotes
from scorer.kinds.spans.aligning.quotes import QuoteFinder, in_order, outermost
from scorer.kinds.spans.aligning.tags import TaggedCopy, read_tags
from scorer.kinds.spans.notes import category_id, numbering_clash
from scorer.kinds.spans.span import SPAN_KEYS
from scorer.kinds.spans.submission import SpanInputs
from scorer.kinds.spans.task import SpanTask
from scorer.reading.numbers import plain
from scorer.reading.problems import InputError, Problems, plural, some

_UNPLACED = {
    "not_found": "whose text is not in the note, or not at that place in it",
    "unknown_label": "whose label is missing or not one of the task's",
    "malformed": 'not given as {"text": ..., "label": ...}',
    "duplicate": "given more often than the note has the text",
}
_FAULTY_ANSWERS = {
    "unreadable_answers": "with no JSON list of quotes, no tags and no exact copy of the note",
    "broken_json_answers": "with JSON that is broken or cut off, of which only whole entries were read",
    "unpaired_tag_answers": "with a tag that is never closed or never opened, and so marks nothing",
    "partial_copies": "with a copy that leaves out or rewrites part of the note",
}
_REPEATS = {
    "order": "each took the next free place in the order of its answer",
    "all": "each marks all its places, except inside a longer span",
}
# A reasoning model drafts its answer first. Some servers leave out the opening tag.
_REASONING = re.compile(r"\A.*</think(?:ing)?>|\A\s*<think(?:ing)?>.*", re.DOTALL)
_NEARLY_ALL = 0.9


def align_answers(inputs: SpanInputs, given: ModelAnswers, repeats: str) -> Alignment:
    file, answers = given.file, given.by_id
    problems = Problems()
    coverage = Coverage([*answers], inputs.ids, inputs.split, "span")
    coverage.check(file, lambda name: answers[name].where, problems, strict=False)
    problems.raise_any()
    labels = _Labels(inputs.task)
    counts = Counter(
        dict.fromkeys(["given", "placed", "with_slips", "repeated", *_UNPLACED, "empty_answers"], 0)
    )
    faulty: dict[str, list[str]] = {fault: [] for fault in _FAULTY_ANSWERS}
    records: list[dict[str, object]] = []
    unplaced = []
    for name in filter(answers.__contains__, inputs.ids):
        placer = _Placer(inputs.notes[name], labels, repeats)
        placer.read(answers[name].content)
        spans = [dict(zip(SPAN_KEYS, (*x[:2], labels.written(x[2])), strict=True)) for x in placer.spans]
        records.append({"file_name": name, "predictions": spans})
        unplaced += [Unplaced(name, number, reason) for number, reason in sorted(placer.unplaced)]
        counts.update(placer.counts)
        counts["empty_answers"] += not placer.counts["given"] and not placer.faults
        for fault in placer.faults:
            faulty[fault].append(name)
    if len(faulty["unreadable_answers"]) == len(records):
        raise InputError(
            f"{file}: no answer can be read; each must hold a JSON list such as "
            '[{"text": "aspirin", "label": "Drug"}], or the note with tags such as <Drug>aspirin</Drug>'
        )
    counts.update(each.reason for each in unplaced)
    counts["placed"] = counts["given"] - len(unplaced)
    figures = {**counts, **{fault: len(faulty[fault]) for fault in faulty}}
    warnings = [*given.warnings, *coverage.warnings(), *_warnings(unplaced, faulty)]
    summary = "\n".join(_summary(counts, len(records), repeats))
    return Alignment(
        records, figures | {"missing_answers": len(coverage.missing)}, unplaced, warnings, summary
    )


def _summary(counts: Counter[str], answers: int, repeats: str) -> Iterator[str]:
    placed = (
        f"Placed {counts['placed']:,} of {plural(counts['given'], 'span')} in {plural(answers, 'answer')}"
    )
    yield f"{placed}, {counts['with_slips']:,} of them despite a slip."
    if counts["empty_answers"]:
        yield f"No span is marked in {plural(counts['empty_answers'], 'answer')}."
    if counts["repeated"]:
        yield f"The note repeats the text of {plural(counts['repeated'], 'quote')}: {_REPEATS[repeats]}."


def _warnings(unplaced: list[Unplaced], faulty: dict[str, list[str]]) -> Iterator[str]:
    places = defaultdict(list)
    for each in unplaced:
        places[each.reason].append(f"{each.id} span {each.number}")
    for reason, own in places.items():
        yield f"Left out {plural(len(own), 'span')} {_UNPLACED[reason]} ({some(own)})"
    for fault, names in faulty.items():
        if names:
            yield f"{plural(len(names), 'answer')} {_FAULTY_ANSWERS[fault]} ({some(names)})"


class _Labels:
    """Labels as a submission writes them, or as a tag's name can: `drug_related` for "Drug related"."""

    def __init__(self, task: SpanTask) -> None:
        self._task = task
        self._by_letters = defaultdict(list)
        for label, name in task.labels.items():
            self._by_letters[_unseparated(name)].append(label)
        self._named = lru_cache(maxsize=1024)(self._lookup)

    def is_label(self, name: str) -> bool:
        return self._named(name) is not None

    def category(self, label: object) -> int | None:
        task = self._task
        category = None if label is None else self._named(str(plain(label)))
        if category is None and (not task.typed or (label is None and len(task.labels) == 1)):
            return min(task.labels)
        return category

    def written(self, category: int) -> int | str:
        return self._task.written(category) if category in self._task.labels else category

    def _lookup(self, name: str) -> int | None:
        if len(same := self._by_letters.get(_unseparated(name), [])) == 1:
            return same[0]
        try:
            for spelling in (name, name.replace("_", " ")):
                category = category_id(spelling, self._task)
                if category in self._task.labels or category in self._task.ignored:
                    return None if numbering_clash(spelling, self._task) else category
        except InputError:
            pass  # A pile of combining marks is no label, and no reason to refuse the other answers.
        return None


def _unseparated(name: str) -> str:
    # Between digits, a dash is part of a code or a range, and before one it may be a minus.
    return re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", "", fold(name))


class _Placer:
    """One note's answer. Its spans are numbered from 1, in the order in which it gives them."""

    def __init__(self, note: str, labels: _Labels, repeats: str) -> None:
        self._note, self._labels, self._repeats = FoldedText(note), labels, repeats
        self.spans: dict[tuple[int, int, int], None] = {}
        self.unplaced: list[tuple[int, str]] = []
        self.counts: Counter[str] = Counter()
        self.faults: set[str] = set()

    def read(self, answer: object) -> None:
        note, is_label = self._note.original, self._labels.is_label
        if isinstance(answer, str):
            text = _REASONING.sub("", answer, count=1)
            values, broken = embedded_json(text, note)
        elif isinstance(answer, list | tuple | Mapping):
            text, values, broken = "", [answer], False
        else:
            text, values, broken = "", [], False
        # Where a model must answer in JSON, the tagged copy is the one string in an object.
        if len(values) == 1 and isinstance(values[0], Mapping) and len(values[0]) == 1:
            (inner,) = values[0].values()
            if isinstance(inner, str) and read_tags(inner, note, is_label).spans:
                text, values, broken = inner, [], False
        copy = read_tags(text, note, is_label)
        quotes = [quote for value in values for quote in listed_quotes(value, is_label)]
        tagged = sum(is_label(span.label) for span in copy.spans)
        # A preamble may show an example of either form, so the answer is the one that it has more of.
        if values and tagged <= sum(quote.text is not None for quote in quotes):
            self._place_quotes(quotes)
            if broken:
                self.faults.add("broken_json_answers")
        else:
            self._place_tags(copy)

    def _place_quotes(self, quotes: Sequence[Quote]) -> None:
        self.counts["given"] = len(quotes)
        finder, numbers, kept, found = QuoteFinder(self._note), [], [], []
        for number, (text, label) in enumerate(quotes, 1):
            if text is None:
                self.unplaced.append((number, "malformed"))
            elif (category := self._labels.category(label)) is None:
                self.unplaced.append((number, "unknown_label"))
            elif not (own := finder.find(text)).places:
                self.unplaced.append((number, "not_found"))
            else:
                numbers.append(number)
                kept.append((text, category))
                found.append(own)
        chosen = in_order(self._note.original, kept, found)
        for number, (_, category), own, place in zip(numbers, kept, found, chosen, strict=True):
            if place is None:
                self.unplaced.append((number, "duplicate"))
                continue
            self.spans[*place, category] = None
            self.counts.update(with_slips=int(not own.exact), repeated=int(len(own.places) > 1))
        if self._repeats == "all":
            distinct = {
                (own.places[0], category): own for (_, category), own in zip(kept, found, strict=True)
            }
            spans = [(*place, category) for (_, category), own in distinct.items() for place in own.places]
            outer = set(outermost(span[:2] for span in spans))
            self.spans |= dict.fromkeys(span for span in spans if span[:2] in outer)

    def _place_tags(self, copy: TaggedCopy) -> None:
        folded = FoldedText(copy.text)
        # A pair such as <note>...</note> holds the whole copy, and marks nothing.
        whole = _NEARLY_ALL * min(len(self._note.original.strip()), len(copy.text.strip()))
        spans = [x for x in copy.spans if self._labels.is_label(x.label) or x.end - x.start < whole]
        if copy.unpaired:
            self.faults.add("unpaired_tag_answers")
        if not spans:
            # Any other text may mark spans in a way that is not read, or be a refusal.
            if self._note.text not in folded.text:
                self.faults.add("unreadable_answers")
            return
        aligned = AlignedCopy(folded, self._note)
        if aligned.leaves_out_text:
            self.faults.add("partial_copies")
        self.counts["given"] = len(spans)
        for number, (start, end, label) in enumerate(spans, 1):
            if (category := self._labels.category(label)) is None:
                self.unplaced.append((number, "unknown_label"))
            elif (place := aligned.locate(start, end)) is None:
                self.unplaced.append((number, "not_found"))
            elif (span := (*place[:2], category)) in self.spans:
                self.unplaced.append((number, "duplicate"))
            else:
                self.spans[span] = None
                self.counts["with_slips"] += not place[2]
