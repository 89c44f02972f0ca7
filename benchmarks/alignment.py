"""The share of gold spans that `scorer.align` gives back exactly, from answers that are rewritten gold.

No language model is run. Each note's gold is written as inline tags and as quotes, first faithfully and then
as a careless model would: with other spacing, case and typography, slips, a preamble and a code fence. The
last condition also drops lines and quotes, invents others, and cuts copies short. The share is of the spans
that an answer holds whole.

python benchmarks/alignment.py DATA --split val
"""

import html
import json
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import click

from scorer import align
from scorer.formats.pubtator import read_articles
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source
from scorer.reading.problems import Problems
from scorer.tasks.task_files import load_task

Triple = tuple[int, int, int]
Examples = dict[str, tuple[str, list[Triple]]]
_NCBI = {"train": "NCBItrainset", "val": "NCBIdevelopset", "test": "NCBItestset"}
_NCBI_LABELS = ["CompositeMention", "DiseaseClass", "Modifier", "SpecificDisease"]
_TYPOGRAPHY = {"'": "’", '"': "”", "-": "–"}
# For each word, each space, and each line or sentence.
_RECASED, _SLIPPED, _RESPACED, _DROPPED, _INVENTED = 0.05, 0.02, 0.05, 0.05, 0.05
_TRUNCATED = 0.1
_CONDITIONS = ("faithful", "careless", "damaged")


class Written(NamedTuple):
    answer: str
    # The gold spans that it holds.
    spans: set[Triple]


def corpora(data: Path, split: str, scratch: Path) -> Iterator[tuple[str, SpanTask, Examples]]:
    for name in ("case-reports", "exam-cases", "long-notes"):
        folder = data / name
        task = cast(SpanTask, load_task(folder / "task.toml" if name == "exam-cases" else "medexact"))
        split_file = folder / "splits" / f"{split}.txt" if name != "long-notes" else None
        corpus = read_corpus(task, folder / "data", folder / "raw_text", split_file)
        yield name, task, {x: (text, [s[:3] for s in corpus.spans[x]]) for x, text in corpus.notes.items()}
    labels = ", ".join(f'{number} = "{name}"' for number, name in enumerate(_NCBI_LABELS))
    (scratch / "task.toml").write_text(
        f'name = "n"\nkind = "spans"\nmetric = "micro_f1"\nlabels = {{{labels}}}'
    )
    articles = read_articles(Source.read(data / "ncbi-disease" / f"{_NCBI[split]}_corpus.txt"), Problems())
    examples = {
        each.name: (each.text, [(x.start, x.end, _NCBI_LABELS.index(x.type)) for x in each.mentions])
        for each in articles
    }
    yield "ncbi-disease", cast(SpanTask, load_task(scratch / "task.toml")), examples


def rewritten(text: str, rng: random.Random, *, escape: bool) -> list[str]:
    """What a careless copy has for each character of the text."""
    copy = list(text)
    for word in re.finditer(r"[^\W\d_]+", text):
        start, end = word.span()
        if rng.random() < _RECASED:
            copy[start:end] = map(rng.choice([str.upper, str.lower, str.swapcase]), word[0])
        if end - start >= 4 and rng.random() < _SLIPPED:
            at = rng.randrange(start, end)
            other = at + 1 if at + 1 < end else at - 1
            slip = rng.choice(["drop", "double", "change", "swap"])
            if slip == "swap":
                copy[at], copy[other] = copy[other], copy[at]
            else:
                copy[at] = {"drop": "", "double": copy[at] * 2, "change": rng.choice("aeinorst")}[slip]
    for at, character in enumerate(text):
        if character.isspace() and rng.random() < _RESPACED:
            copy[at] = rng.choice([" ", "  ", "\n", "\xa0", ""])
        elif character in ",.;:()/%" and rng.random() < _RESPACED:
            copy[at] = f" {character} "
        elif character in _TYPOGRAPHY and rng.random() < 0.5:
            copy[at] = _TYPOGRAPHY[character]
        elif escape and character in "<>&":
            copy[at] = html.escape(character)
    return copy


def taggable(spans: list[Triple]) -> list[Triple]:
    """Without each span that starts inside one of its label and ends after it: tags would say they nest."""
    kept: list[Triple] = []
    for start, end, label in sorted(spans):
        if not any(a < start < b < end and other == label for a, b, other in kept):
            kept.append((start, end, label))
    return kept


def as_tags(text: str, spans: list[Triple], task: SpanTask, condition: str, rng: random.Random) -> Written:
    spans = taggable(spans)
    copy = list(text) if condition == "faithful" else rewritten(text, rng, escape=rng.random() < 0.5)
    # Tags of one name cannot cross, so a note whose spans do is tagged by label.
    attribute = rng.random() < 0.5 and not any(a[0] < b[0] < a[1] < b[1] for a in spans for b in spans)

    def tags(label: int) -> tuple[str, str]:
        name = task.labels[label].replace(" ", "_")
        return (
            (f'<span label="{task.labels[label]}">', "</span>") if attribute else (f"<{name}>", f"</{name}>")
        )

    gone: set[int] = set()
    invented = {}
    if condition == "damaged":
        for line in re.finditer(r".+?(?:\. |\n|$)", text):
            if rng.random() < _DROPPED:
                gone.update(range(*line.span()))
            elif rng.random() < _INVENTED and not any(a < line.start() < b for a, b, _ in spans):
                # The tagged word is one of the note's own, so that there is a wrong place to put it.
                word = rng.choice(text.split()).join(tags(rng.choice(list(task.labels))))
                invented[line.start()] = f"It is also worth noting {word} in this regard. "
        if rng.random() < _TRUNCATED:
            gone.update(range(rng.randrange(len(text) // 2, len(text)), len(text)))
    kept = {span for span in spans if gone.isdisjoint(range(*span[:2]))}
    opening, closing = defaultdict(str, invented), defaultdict[int, str](str)
    for start, end, label in sorted(kept, key=lambda span: (span[0], -span[1], span[2])):
        opening[start] += tags(label)[0]
        closing[end - 1] = tags(label)[1] + closing[end - 1]
    answer = "".join(opening[at] + each + closing[at] for at, each in enumerate(copy) if at not in gone)
    return Written(answer if condition == "faithful" else _chatty(answer, "xml"), kept)


def as_quotes(text: str, spans: list[Triple], task: SpanTask, condition: str, rng: random.Random) -> Written:
    copy = list(text) if condition == "faithful" else rewritten(text, rng, escape=False)
    entries, kept = [], set()
    for start, end, label in sorted(spans):
        if condition == "damaged" and rng.random() < _INVENTED:
            words = " ".join(rng.sample(text.split(), 4))
            entries.append({"text": words, "label": task.labels[label]})
        if condition != "damaged" or rng.random() >= _DROPPED:
            entries.append({"text": "".join(copy[start:end]), "label": task.labels[label]})
            kept.add((start, end, label))
    answer = json.dumps(entries, ensure_ascii=False, indent=1)
    return Written(answer if condition == "faithful" else _chatty(answer, "json"), kept)


def _chatty(answer: str, language: str) -> str:
    return (
        f"Sure! Here is the annotated note:\n\n```{language}\n{answer}\n```\n\nLet me know if you need more."
    )


def measure(task: SpanTask, examples: Examples, form: str, condition: str, seed: int) -> Counter[str]:
    write = as_tags if form == "tags" else as_quotes
    written = {
        name: write(text, sorted(set(spans)), task, condition, random.Random(f"{seed} {name}"))
        for name, (text, spans) in examples.items()
    }
    notes = {name: text for name, (text, _) in examples.items()}
    aligned = align(notes, {name: each.answer for name, each in written.items()}, task=task)
    counts: Counter[str] = Counter()
    for record in aligned.predictions:
        entries = cast(list[dict[str, int]], record["predictions"])
        found = {(each["start_offset"], each["end_offset"], each["category"]) for each in entries}
        gold = written[str(record["file_name"])].spans
        counts.update(written=len(gold), exact=len(found & gold), wrong=len(found - gold))
    return counts


def time_long_notes(task: SpanTask, examples: Examples, seed: int) -> None:
    """On one note that joins the corpus's notes, over and over where they are too few."""
    for length in (100_000, 400_000):
        text, spans = "", []
        while len(text) < length:
            for piece, own in examples.values():
                spans += [(len(text) + start, len(text) + end, label) for start, end, label in set(own)]
                text += piece + "\n"
        spans = taggable([span for span in spans if span[1] <= length])
        for write in (as_tags, as_quotes):
            answer = write(text[:length], spans, task, "careless", random.Random(seed)).answer
            started = time.process_time()
            counts = align({"note": text[:length]}, {"note": answer}, task=task).counts
            click.echo(
                f"One note of {length:,} characters, {write.__name__.replace('_', ' ')}: placed "
                f"{counts['placed']:,} of {len(spans):,} in {time.process_time() - started:.1f} CPU-seconds"
            )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--split", type=click.Choice(list(_NCBI)), default="val", help="long-notes has no splits.")
@click.option("--seed", default=0)
def main(data: Path, split: str, seed: int) -> None:
    with TemporaryDirectory() as scratch:
        loaded = list(corpora(data, split, Path(scratch)))
    click.echo("Each cell has the share of spans that came back exactly, and how many were placed wrongly.\n")
    click.echo(f"| Corpus | Spans | Form | {' | '.join(_CONDITIONS)} |\n|---|--:|---|--:|--:|--:|")
    for name, task, examples in loaded:
        for form in ("tags", "quotes"):
            results = [measure(task, examples, form, condition, seed) for condition in _CONDITIONS]
            cells = " | ".join(f"{x['exact'] / x['written']:.2%} ({x['wrong']:,})" for x in results)
            click.echo(f"| {name} | {results[0]['written']:,} | {form} | {cells} |")
    click.echo()
    time_long_notes(*loaded[0][1:], seed)


if __name__ == "__main__":
    main()
