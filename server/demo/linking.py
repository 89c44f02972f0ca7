"""A small synthetic linking task, with background documents. It describes no real patient."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from scorer.reading.files import write_file
from scorer.reading.tables import table_text
from server.demo.corpora import LATIN_SYLLABLES, DemoCorpus, invent_words

_TASK = """\
name = "linking"
title = "Linking (synthetic data)"
kind = "records"
fields = ["offsets", "code"]
records_key = "mentions"
"""
_FRAMES = ("Found to have {}. ", "History of {}. ", "The scan showed {}. ")
_TRAINING, _RELEASED, _SCORED = 100, 300, 100
_SHARES = {"all the data": 1.0, "half the data": 0.5, "a fifth of the data": 0.2}
# A mention's start, its term and its code.
Linked = tuple[int, str, str]


def write_linking(folder: Path) -> DemoCorpus:
    """No baseline serves this kind, so the systems look terms up in a dictionary of their training data."""
    generator = random.Random(7)
    codes = {
        f"{word}oma": f"{8000 + generator.randrange(90)}/3"
        for word in invent_words(generator, LATIN_SYLLABLES, 200)
    }
    documents = {f"case{number}": _document(generator, codes) for number in range(_TRAINING + _RELEASED)}
    training, released = [*documents][:_TRAINING], [*documents][_TRAINING:]
    for name, chosen in (("train", training), ("solution", generator.sample(released, _SCORED))):
        rows = [
            (each, _offsets(start, term), code) for each in chosen for start, term, code in documents[each][1]
        ]
        write_file(folder / f"{name}.csv", table_text(("Id", "offsets", "code"), rows))
    for name, chosen in (("train-texts", training), ("test-texts", released)):
        write_file(folder / f"{name}.csv", table_text(("Id", "text"), ((x, documents[x][0]) for x in chosen)))
    write_file(folder / "task.toml", _TASK)
    files = {}
    for number, (name, share) in enumerate(_SHARES.items()):
        learnt = {
            term: code for each in training[: int(share * _TRAINING)] for _, term, code in documents[each][1]
        }
        lines = (
            json.dumps({"Id": each, "mentions": [*_looked_up(documents[each][0], learnt)]})
            for each in released
        )
        files[name] = folder / f"system-{number}.jsonl"
        write_file(files[name], "\n".join(lines) + "\n")
    gold = ["--gold", str(folder / "solution.csv"), "--input", str(folder / "test-texts.csv")]
    return DemoCorpus(
        name="linking",
        recipe="dictionary",
        task=folder / "task.toml",
        gold_options=["--task", str(folder / "task.toml"), *gold],
        suffix=".jsonl",
        released=[folder / f"{name}.csv" for name in ("train", "train-texts", "test-texts")],
        ready=files,
        description="A dictionary of the training data's terms.",
    )


def _document(generator: random.Random, codes: dict[str, str]) -> tuple[str, list[Linked]]:
    text, mentions = "", []
    for term in generator.sample([*codes], 4):
        frame = generator.choice(_FRAMES)
        # Like real gold, this gives some mentions another code than their term's usual one.
        code = codes[term if generator.random() < 0.9 else generator.choice([*codes])]
        mentions.append((len(text) + frame.index("{"), term, code))
        text += frame.format(term)
    return text, mentions


def _looked_up(text: str, learnt: dict[str, str]) -> Iterator[dict[str, str]]:
    for term, code in learnt.items():
        if (start := text.find(f" {term}.") + 1) > 0:
            yield {"offsets": _offsets(start, term), "code": code}


def _offsets(start: int, term: str) -> str:
    return f"{start} {start + len(term)}"
