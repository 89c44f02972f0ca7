"""A tagger's CoNLL output as a submission. It has no ids, so each note is found by its words."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from scorer.formats.conll import ConllTable, read_conll
from scorer.formats.conll_spans import ConllDecoder
from scorer.formats.documents import Annotated, check_size
from scorer.kinds.cohorts import id_order
from scorer.kinds.spans.notes import unspaced
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source
from scorer.reading.problems import InputError, Problems, some


def conll_predictions(
    source: Source, task: SpanTask, notes: Mapping[str, str], problems: Problems, warnings: list[str]
) -> Iterator[Annotated]:
    """The notes that the file tags, with offsets into the notes themselves."""
    check_size(source.name, [source])
    table = read_conll(source, problems)
    problems.raise_any()
    decoder = ConllDecoder(_word_column(table, task), _tag_columns(table, task))
    last = max(decoder.word_column, *decoder.tag_columns, 0)
    if unused := [str(index + 1) for index in range(last + 1, table.width)]:
        warnings.append(
            f"{source.name}: the tags in column {last + 1} are scored, and not column {some(unused)}"
        )
    sentences = table.sentences
    texts = [unspaced("".join(word.cells[decoder.word_column] for word in each)) for each in sentences]
    waiting = _UnusedNotes(notes)
    first, lost = 0, False
    while first < len(sentences):
        if found := waiting.take(texts, first):
            name, end = found
            yield _in_note(decoder.decode(name, source.name, sentences[first:end]), notes[name])
            first, lost = end, False
            continue
        if texts[first] and not lost:
            lost = True
            problems.add(
                f"{source.name}: line {sentences[first][0].line}",
                "the words from here on are those of no note, or of one that is tagged already; tag this "
                "split's notes once, with every word as it is written, and none cut off",
            )
        first += 1
    warnings += decoder.warnings(source.name)


def _word_column(table: ConllTable, task: SpanTask) -> int:
    """The task's holds only in the corpus's own layout. Otherwise a wrong choice matches no note."""
    own = task.word_column - 1
    return own if 0 <= own < table.width and own not in table.tag_columns else table.word_column()


def _tag_columns(table: ConllTable, task: SpanTask) -> Sequence[int]:
    rivals, own = table.rival_tag_columns(), [number - 1 for number in task.tag_columns]
    if len(rivals) < 2:
        return rivals
    # A column after the task's may hold the predictions beside the gold, which would score a perfect 1.
    later = [index for index in rivals if own and index > max(own)]
    if own and {*own} <= {*table.tag_columns} and all(_is_foreign(table, index, task) for index in later):
        return own
    raise InputError(
        f"{table.name}: the columns {some([str(index + 1) for index in rivals])} each hold tags; "
        "keep only the words and the predicted tags"
    )


def _is_foreign(table: ConllTable, index: int, task: SpanTask) -> bool:
    """Whether a column tags something other than the task's categories, as one of chunks does."""
    types = {cell[2:] for cell in table.column(index)} - {""}
    return task.typed and bool(types) and not any(task.label_id(each) in task.labels for each in types)


class _UnusedNotes:
    def __init__(self, notes: Mapping[str, str]) -> None:
        # Notes with the same words are taken in the order of their ids, as `convert` numbered them.
        self._waiting: dict[str, deque[tuple[int, str]]] = defaultdict(deque)
        names = [*notes]
        for rank, name in enumerate(names[row] for row in id_order(names)):
            self._waiting[unspaced(notes[name])].append((rank, name))
        self._texts = sorted(self._waiting)

    def take(self, sentences: Sequence[str], first: int) -> tuple[str, int] | None:
        """The note that these sentences begin with, and the index of the sentence after it."""
        candidates, text = [], ""
        for end in range(first + 1, len(sentences) + 1):
            text += sentences[end - 1]
            if not text or not self._begins_a_note(text):
                break
            if waiting := self._waiting.get(text):
                # One note may be the beginning of another. Then what follows must begin a note too.
                stranded = end < len(sentences) and not self._begins_a_note(sentences[end])
                candidates.append((stranded, waiting[0], end, text))
        if not candidates:
            return None
        _, (_, name), end, text = min(candidates)
        self._waiting[text].popleft()
        return name, end

    def _begins_a_note(self, text: str) -> bool:
        index = bisect_left(self._texts, text)
        return index < len(self._texts) and self._texts[index].startswith(text)


def _in_note(document: Annotated, note: str) -> Annotated:
    """Both texts have the same characters, apart from white space."""
    ours, theirs = ([at for at, each in enumerate(text) if unspaced(each)] for text in (document.text, note))
    mentions = []
    for mention in document.mentions:
        first, last = bisect_left(ours, mention.start), bisect_left(ours, mention.end) - 1
        if first <= last:
            mentions.append(mention._replace(fragments=((theirs[first], theirs[last] + 1),)))
    return Annotated(document.name, document.file, note, mentions)
