"""Random documents, written in each dialect and read back equal."""

import random
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer import evaluate
from scorer.formats.brat import read_annotations
from scorer.formats.conll import read_conll
from scorer.formats.conll_spans import ConllOptions, conll_documents
from scorer.formats.pubtator import read_articles
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source
from scorer.reading.problems import Problems

WORDS = [
    "rash",
    "fièvre",
    "حمى",
    "🤒",
    "#",
    "#tag",
    "##ing",
    "B",
    "O",
    "I",
    "7",
    "-",
    "_",
    "|",
    '"',
    "[",
    "T1",
]
TYPES = ["Drug", "Sign", "cell-line"]
CODES = ["D001", "0389", "8140/3", "MESH:C1|MESH:C2"]
SEEDS = st.integers(0, 10**9)
SCHEMES = {"IOB2": "BIIB", "IOB1": "IIII", "BIOES": "BIES", "BILOU": "BILU"}
MARKERS = [
    None,
    "-DOCSTART- -X- O\n",
    "# newdoc id = {}",
    "###MEDLINE:{}\n",
    "#DOCSTART",
    "0\t-DOCSTART-\tO\n",
]


def saved(rng, lines):
    ending = rng.choice(["\n", "\r\n"])
    text = rng.choice(["", "\ufeff"]) + "\n".join(lines).replace("\n", ending) + rng.choice(["", ending])
    return Source("file", text.encode())


def read(reader, source):
    problems = Problems()
    found = reader(source, problems)
    problems.raise_any()
    return found


def annotated(rng, most_fragments):
    """A text, its mentions as type, fragments and codes, and relations between those by their indices."""
    words = rng.choices(WORDS, k=rng.randint(6, 12))
    starts = [*accumulate((len(word) + 1 for word in words), initial=0)]
    mentions = []
    for _ in range(rng.randint(0, 5)):
        edges = sorted(rng.sample(starts, 2 * rng.randint(1, most_fragments)))
        fragments = tuple((start, end - 1) for start, end in zip(edges[::2], edges[1::2], strict=True))
        mentions.append(
            (rng.choice(TYPES), fragments, tuple(rng.sample(CODES, rng.randint(0, most_fragments))))
        )
    relations = [
        (rng.choice(["CID", "Part_of"]), *rng.choices(range(len(mentions)), k=2)) for _ in mentions[1:]
    ]
    return " ".join(words), mentions, relations


@given(SEEDS)
def test_brat(seed):
    rng = random.Random(seed)
    text, mentions, relations = annotated(rng, 3)
    lines = ["E1\tEvent:T0", "A1\tNegated E1", "*\tEquiv T0 T1"]
    for index, (kind, fragments, codes) in enumerate(mentions):
        offsets = ";".join(f"{start} {end}" for start, end in fragments)
        quote = " ".join(text[start:end] for start, end in fragments)
        lines.append(f"T{index}\t{kind} {offsets}\t{quote}" + rng.choice(["", "\t0.9"]))
        forms = ["#{0}\tAnnotatorNotes T{0}\t{1}", "N{0}\tReference T{0} {1}\ta name"]
        lines += [rng.choice(forms).format(index, code) for code in codes]
    for kind, head, tail in relations:
        lines.append(f"R1\t{kind} " + " ".join(rng.sample([f"Arg1:T{head}", f"Arg2:T{tail}"], 2)) + "\t")
    document = read(read_annotations, saved(rng, rng.sample(lines, len(lines))))

    def plain(mention):
        return mention.type, mention.fragments, frozenset(mention.codes)

    expected = [(kind, fragments, frozenset(codes)) for kind, fragments, codes in mentions]
    assert Counter(map(plain, document.mentions)) == Counter(expected)
    assert all(mention.agrees(text) for mention in document.mentions)
    found = Counter((each.type, plain(each.head), plain(each.tail)) for each in document.relations)
    assert found == Counter((kind, expected[head], expected[tail]) for kind, head, tail in relations)
    assert (document.others, document.broken) == ({"event": 1, "attribute": 1, "equivalence": 1}, [])


@given(SEEDS)
def test_pubtator(seed):
    rng, lines, expected = random.Random(seed), [], []
    for name in map(str, rng.sample(range(10**8), 3)):
        text, mentions, relations = annotated(rng, 1)
        title, _, abstract = text.partition(" ")
        lines += [f"{name}|t|{title}", f"{name}|a|{abstract}"]
        for kind, ((start, end),), codes in mentions:
            lines.append("\t".join([name, str(start), str(end), text[start:end], kind, *codes]))
        pairs = [(kind, f"D{head}", str(tail)) for kind, head, tail in relations]
        lines += ["\t".join([name, *pair]) + rng.choice(["", "\tNovel"]) for pair in pairs] + [""]
        expected.append((name, text, mentions, pairs))
    found = [
        (x.name, x.text, [(y.type, y.fragments, y.codes) for y in x.mentions], [y[1:] for y in x.relations])
        for x in read(read_articles, saved(rng, lines))
    ]
    assert found == expected


def layer(rng, length, scheme, types):
    """Each word's tag, and the spans as their first word, the word after their last, and their type."""
    first, inner, last, single = SCHEMES[scheme]
    tags, spans = [], []
    while len(tags) < length:
        kind, size = rng.choice([None, *types]), min(rng.randint(1, 3), length - len(tags))
        marks = [single] if size == 1 else [first, *inner * (size - 2), last]
        if scheme == "IOB1" and tags and tags[-1][2:] == kind:
            marks[0] = "B"
        spans += [(len(tags), len(tags) + size, kind)] if kind else []
        tags += [f"{mark}-{kind}" if kind else "O" for mark in marks]
    return tags, spans


def conll_corpus(rng, scheme, marker):
    """The file's lines, the columns of its tags, and each document's text and spans."""
    separator, layers = rng.choice(["\t", " ", "  "]), rng.randint(1, 3)
    first_number, before, after = rng.choice([None, 0, 1]), rng.choice([[], ["NN"]]), rng.choice([[], ["-"]])
    spaced = separator == "\t" or (layers == 1 and not after)
    types = TYPES + ["Hepatitis B"] * spaced
    vocabulary = WORDS + ["dry mouth"] * (separator == "\t")
    lines, documents = [], []
    for number in range(rng.randint(1, 4)):
        lines += [marker.format(number)] if marker else []
        text, spans = "", []
        for _ in range(rng.randint(1, 3) if marker else 1):
            # Most words of a real corpus are ordinary, and have no span.
            words = [*rng.choices(vocabulary, k=rng.randint(1, 4)), "was", "seen", "in", "the", "ward"]
            starts = [*accumulate((len(word) + 1 for word in words), initial=len(text))]
            text += " ".join(words) + "\n"
            lines += rng.choice([[], ["# text = hepatitis B"], ["#\tsource\t[2009]"]])
            tagged = [layer(rng, len(words) - 2, scheme, types) for _ in range(layers)]
            spans += [(starts[a], starts[b] - 1, kind) for _, own in tagged for a, b, kind in own]
            for index, word in enumerate(words):
                numbered = [] if first_number is None else [str(first_number + index)]
                tags = [[*own, "O", "O"][index] for own, _ in tagged]
                lines.append(separator.join([*numbered, word, *before, *tags, *after]))
            lines.append("")
        documents.append((text, sorted(spans)))
    first_tags = 2 + (first_number is not None) + len(before)
    return lines, tuple(range(first_tags, first_tags + layers)), documents


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=100)
@given(SEEDS, st.sampled_from(MARKERS))
def test_conll_as_a_corpus_and_as_a_submission(scheme, seed, marker):
    rng = random.Random(seed)
    lines, columns, expected = conll_corpus(rng, scheme, marker)
    source, named = saved(rng, lines), columns if len(columns) > 1 else ()
    documents = conll_documents(read(read_conll, source), "c", ConllOptions(tag_columns=named), [])
    assert [(x.text, sorted((y.start, y.end, y.type) for y in x.mentions)) for x in documents] == expected
    labels = dict(enumerate([*TYPES, "Hepatitis B"]))
    task = SpanTask("t", "spans", "t", labels, metric="micro_f1", tag_columns=named)
    notes = {f"c-{number}": text for number, (text, _) in enumerate(expected)}
    spans = [{Span(a, b, task.label_id(kind)) for a, b, kind in own} for _, own in expected]
    gold = prepare_gold(task, Corpus(notes, dict(zip(notes, map(sorted, spans), strict=True)), None, []))
    assert [{*each.spans} for each in gold.inputs.read(source).documents.values()] == spans


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=2, max_size=2))
def test_spans_are_equal_when_their_characters_are(characters):
    one, other = ([(at, at + 1) for at in own] for own in characters)
    task = SpanTask("t", "spans", "t", {1: "a"}, metric="micro_f1")
    span = Span.of(one, 1)
    assert Span.restored(span.stored()) == span
    gold = prepare_gold(task, Corpus({"n": "x" * 12}, {"n": [span]}, None, []))
    entry = {"start_offset": min(other)[0], "end_offset": max(other)[1], "category": 1, "fragments": other}
    assert evaluate(gold, [{"file_name": "n", "predictions": [entry]}]).score == (
        characters[0] == characters[1]
    )
