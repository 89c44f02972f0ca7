"""Files that would give away the gold, in every format that the kit reads, and ordinary ones that do not."""

import ast
import bz2
import gzip
import io
import json
import lzma
import random
import re
import sys
import tarfile
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from scorer import evaluate, load_gold
from scorer.kinds import json_records
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.records.task import RecordTask
from scorer.kinds.registry import KINDS
from scorer.kinds.table_task import MultilabelTask, TableTask
from scorer.tasks.conversion import convert
from scorer.tasks.packs import pack_bytes
from scorer.tasks.screening import screen
from tests.archives import zipped

ROOT = Path(__file__).parents[2]
NAMES = {0: "home", 1: "clinic", 2: "ward"}
LABELS, OTHERS = (random.Random(seed).choices([0, 1, 2], [6, 2, 1], k=60) for seed in (0, 1))
CODES = MultilabelTask(
    "codes", "multilabel", "Codes", {code: f"D{code:03}" for code in range(1, 200)}, metric="micro_f1"
)
IDS = [str(row) for row in range(60)]
stored_zip = partial(zipped, method=zipfile.ZIP_STORED)


def corpus(seed, first_id=0):
    """Synthetic articles by id: a text, and its mentions as start, end and code."""
    rng, articles = random.Random(seed), {}
    for number in range(first_id, first_id + 60):
        sentences = (" ".join(f"w{rng.randrange(10**6)}" for _ in range(8)) + "." for _ in range(3))
        text = " ".join(sentences)
        marked = sorted(word.span() for word in rng.sample([*re.finditer(r"\w+", text)], 4))
        articles[str(number)] = text, [(*span, f"D{rng.randrange(1, 200):03}") for span in marked]
    return articles


TEST, TRAIN = corpus(0), corpus(1)
SETS = {name: sorted({code for *_, code in mentions}) for name, (_, mentions) in TEST.items()}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows).encode()


def table(header, row, labels=LABELS):
    return lines(header, *(row(*pair) for pair in enumerate(labels)))


def pubtator(articles, prefix=""):
    rows = []
    for name, (text, mentions) in articles.items():
        title, _, abstract = text.partition(" ")
        rows += [f"{prefix}{name}|t|{title}", f"{prefix}{name}|a|{abstract}"]
        rows += [f"{prefix}{name}\t{a}\t{b}\t{text[a:b]}\tDisease\t{code}" for a, b, code in mentions]
    return lines(*rows)


def conll(articles):
    """A sentence at a time, with each full stop as a word."""
    rows = []
    for text, mentions in articles.values():
        for word in re.finditer(r"\w+|\.", text):
            tag = "B-Disease" if any(word.start() == start for start, *_ in mentions) else "O"
            rows += [f"{word[0]}\t{tag}", *([""] if word[0] == "." else [])]
    return lines(*rows)


def brat(articles, prefix=""):
    files = {}
    for name, (text, mentions) in articles.items():
        files[f"{prefix}{name}.txt"] = text.encode()
        files[f"{prefix}{name}.ann"] = lines(
            *(
                f"T{a}\tDisease {a} {b}\t{text[a:b]}\nN{a}\tReference T{a} {code}\tx"
                for a, b, code in mentions
            )
        )
    return files


def records(articles, id_key="file_name", spans_key="predictions"):
    return [
        {
            id_key: name,
            spans_key: [{"start_offset": a, "end_offset": b, "category": 1} for a, b, _ in mentions],
        }
        for name, (_, mentions) in articles.items()
    ]


def tarred(name, data, mode="w:gz"):
    buffer, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(data)
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def with_zip_field(offset, value):
    """A zip whose directory claims another flag or method for its file."""
    data = bytearray(stored_zip({"y.csv": SOLUTION}))
    data[data.index(b"PK\x01\x02") + offset] = value
    return bytes(data)


SOLUTION = table("Id,label", lambda row, label: f"{row},{label}")
GOLD_RECORDS = records(TEST, "discharge_summary_id", "annotations")
SOME = dict(list(TEST.items())[:42])
LONG = [f"{name},{code}" for name, codes in SETS.items() for code in codes]
LINKS = [f"{name},{a} {b},{code}" for name, (_, own) in TEST.items() for a, b, code in own]
LEAKS = {
    "labels": {
        "as it is": SOLUTION,
        "a submission": table("Id,Predicted", lambda row, label: f"{row},{label}"),
        "names, no ids": table("text;Expected", lambda row, label: f"one, two {row};{NAMES[label]}"),
        "a title, other codes": table("Gold\n\ncase\tanswer", lambda row, label: f"{row:03}\t{label + 1}"),
        "a bare list": lines(*LABELS),
        "some rows, reversed": lines("Id,y", *SOLUTION.decode().splitlines()[:30:-1]),
        "after the training rows": table("text,y", lambda row, label: f"t {row},{label}", OTHERS + LABELS),
        "a column for each label": table("Id,a,b", lambda row, label: f"{row},{label == 1},{label == 2}"),
        "before a correction": table("Id,y", lambda row, label: f"{row},{label if row else 2}"),
        "JSON Lines": lines(*(json.dumps({"id": row, "y": y}) for row, y in [*enumerate(LABELS)][::-1])),
        "a JSON list": json.dumps([{"text": "a", "y": NAMES[label]} for label in LABELS]).encode(),
        "a JSON object": json.dumps(dict(enumerate(LABELS))).encode(),
        "a zip in a zip": stored_zip({"readme.txt": b"Hello", "data.zip": stored_zip({"x/y.txt": SOLUTION})}),
        **{each.__name__: each.compress(SOLUTION) for each in (gzip, bz2, lzma)},
        **{mode: tarred("a/y.csv", SOLUTION, mode) for mode in ("w", "w:gz", "w:bz2", "w:xz")},
    },
    "multilabel": {
        "lists": lines("Id,labels", *(f"{name},{';'.join(codes)}" for name, codes in SETS.items())),
        "long": lines("Id,label", *LONG),
        "wide": lines(
            ",".join(["Id", *CODES.labels.values()]),
            *(
                ",".join([name, *("0.9" if code in codes else "0.1" for code in CODES.labels.values())])
                for name, codes in SETS.items()
            ),
        ),
        "long, under other headings": lines("doc,code", *LONG),
        "JSON Lines": lines(*(json.dumps({"id": name, "codes": codes}) for name, codes in SETS.items())),
        "PubTator": pubtator(TEST),
    },
    "records": {
        "a table": lines("Id,offsets,code", *LINKS),
        "other headings and columns": lines(
            "code;x;at;doc", *(";".join([*x.split(",")[::-1]]).replace(";", ";0.5;", 1) for x in LINKS)
        ),
        "one record of each document": lines("Id,offsets,code", *LINKS[::4]),
        "JSON": json.dumps(
            {name: [[[a, b], code] for a, b, code in own] for name, (_, own) in TEST.items()}
        ).encode(),
        "PubTator": pubtator(TEST),
        "brat": stored_zip(brat(TEST)),
    },
    "spans": {
        "a submission": json.dumps(records(TEST)).encode(),
        "JSON Lines": lines(*map(json.dumps, records(TEST))),
        "a gold file": json.dumps(GOLD_RECORDS).encode(),
        "a gold folder": stored_zip(
            {"data/7.json": json.dumps({"annotations": GOLD_RECORDS[7]["annotations"]})}
        ),
        "PubTator": pubtator(TEST),
        "PubTator under other ids": pubtator(TEST, "x"),
        "CoNLL": conll(TEST),
        "CoNLL after the training split": conll(TRAIN) + conll(TEST),
        "CoNLL, numbered, with the gold's tags before others": re.sub(
            rb"(?m)^(.+)$", rb"7\t\1\tB-NP\t_", conll(TEST)
        ),
        "CoNLL with a code on some lines": conll(TEST).replace(b"\tB-", b"\tD1\tB-"),
        "brat": stored_zip(brat(TEST)),
        "brat under other names": stored_zip(brat(TEST, "x")),
        "one span of each document": pubtator({name: (text, own[:1]) for name, (text, own) in TEST.items()}),
        "among more categories": pubtator(
            {name: (text, own + [(a, b - 1, "x") for a, b, _ in own]) for name, (text, own) in TEST.items()}
        ),
        "70% of the documents": json.dumps(records(SOME)).encode(),
        "70% among other documents": pubtator(SOME | corpus(1, first_id=100)),
    },
}
ORDINARY = {
    "test inputs": table("Id,text", lambda row, _: f'{row},"Some, text {row}"'),
    "training data with the same ids": table("Id,label", lambda row, label: f"{row},{label}", OTHERS),
    "a sample submission": table("Id,Predicted", lambda row, _: f"{row},0"),
    "an empty span submission": json.dumps(records({name: ("", []) for name in TEST})).encode(),
    "the notes, zipped on a Mac": stored_zip(
        {f"{name}.txt": text for name, (text, _) in TEST.items()} | {"__MACOSX/._1.txt": b"\0\5"}
    ),
    "the notes as PubTator": pubtator({name: (text, []) for name, (text, _) in TEST.items()}),
    "the notes as CoNLL": conll({name: (text, []) for name, (text, _) in TEST.items()}),
    "training articles with the same ids": pubtator(TRAIN),
    "the same in brat": stored_zip(brat(TRAIN)),
    "the same in CoNLL, sharing a stock passage": conll(TRAIN | {"0": TEST["0"]}),
}
UNCHECKED = {
    "is not UTF-8 text": [b"PAR1\x15\x04\0", SOLUTION.decode().encode("utf-16"), "é".encode("cp1252")],
    "is an Excel or other office document": [stored_zip({"[Content_Types].xml": b"<a/>"})],
    "is JSON that cannot be read": [b'[{"id": 0, "y": 1,}]'],
    "is XML": [b'<?xml version="1.0"?>\n<collection/>'],
    "is encrypted": [with_zip_field(8, 1)],
    "Deflate64": [with_zip_field(10, 9)],
    "is a damaged archive": [stored_zip({"a.csv": b"Id\n1"})[:-10], gzip.compress(SOLUTION)[:-10]],
    "too deep": [gzip.compress(gzip.compress(gzip.compress(gzip.compress(tarred("a", b"a")))))],
    "in another order": [table("text,label", lambda row, label: f"t {row},{label}", LABELS[::-1])],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gold")
    (folder / "test.txt").write_bytes(pubtator(TEST))
    settings = {"name": "diseases", "kind": "spans", "metric": "micro_f1"}
    convert({"train": folder / "test.txt"}, folder / "task", settings, None, 0)
    return folder


@pytest.fixture(scope="module")
def golds(folder):
    task = folder / "task"
    linking = RecordTask("linking", "records", "Linking", {}, fields=("offsets", "code"))
    return {
        "records": load_gold(folder / "test.txt", task=linking),
        "labels": LabelGold(TableTask("triage", "labels", "Triage", NAMES), IDS, LABELS),
        "multilabel": MultilabelGold(CODES, IDS, [[*map(CODES.label_id, SETS[name])] for name in IDS]),
        "spans": load_gold(task / "data", task=task / "task.toml", raw_text_dir=task / "raw_text"),
    }


def findings(data, golds):
    return list(screen(io.BytesIO(data), "data", golds))


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in KINDS for case in LEAKS[kind]])
def test_the_answers_are_found(golds, kind, case):
    first, *_ = findings(LEAKS[kind][case], {kind: golds[kind]})
    assert first.certain and f"holds the answers of the gold {kind}" in first.text


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_files_pass(golds, case):
    assert findings(ORDINARY[case], golds) == []


@pytest.mark.parametrize(
    ("reason", "data"), [(key, data) for key, each in UNCHECKED.items() for data in each]
)
def test_what_cannot_be_checked_is_named(golds, reason, data):
    (finding,) = findings(data, golds)
    assert not finding.certain and reason in finding.text


def test_what_is_over_a_limit_is_named_and_its_start_is_checked(golds, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_RECORDS", 10)
    assert "more records than are read" in findings(LEAKS["spans"]["JSON Lines"], golds)[0].text
    assert findings(gzip.compress(b" " * 50_000_001), {})[0].text.endswith("is over the 50 MB that are read")
    monkeypatch.setattr("scorer.tasks.screening.MAX_BYTES", 200)
    for data in (SOLUTION, gzip.compress(SOLUTION), tarred("y.csv", SOLUTION)):
        assert sorted(each.certain for each in findings(data, golds)) == [False, True]


def test_a_pack_is_found_under_any_name_and_in_any_archive(golds):
    pack = pack_bytes(golds["spans"])
    for data in (pack, stored_zip({"a.bin": pack}), tarred("a", pack, "w:xz"), tarred("a", pack, "w:bz2")):
        assert findings(data, {})[0].text.endswith("is a gold pack")


def is_abstract(function):
    return "abstractmethod" in map(ast.unparse, function.decorator_list)


def readers():
    """Every public function of a kind or a format that is given a file's bytes."""
    for path in [*(ROOT / "scorer/kinds").rglob("*.py"), *(ROOT / "scorer/formats").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and not is_abstract(node):
                types = [ast.unparse(each.annotation) for each in node.args.args if each.annotation]
                if {"Source", "list[Source]"}.intersection(types):
                    yield path, node.name


def test_every_reader_reads_a_file_that_the_check_refuses(golds, folder):
    """A new reader fails this until `LEAKS` has a file in its format, and so until the check finds that."""

    def saved(kind, case, suffix):
        (folder / f"file{suffix}").write_bytes(LEAKS[kind][case])
        return folder / f"file{suffix}"

    called = set()
    sys.setprofile(lambda frame, _event, _value: called.add((frame.f_code.co_filename, frame.f_code.co_name)))
    try:
        for kind, case, suffix in [
            ("labels", "a submission", ".csv"),
            ("multilabel", "long", ".csv"),
            ("spans", "a submission", ".json"),
            ("spans", "PubTator", ".txt"),
            ("spans", "brat", ".zip"),
            ("spans", "CoNLL", ".conll"),
            ("records", "a table", ".csv"),
            ("records", "JSON", ".json"),
            ("records", "brat", ".zip"),
        ]:
            assert evaluate(golds[kind], saved(kind, case, suffix)).score == 1
        linking = golds["records"].task
        load_gold(saved("records", "PubTator", ".txt"), task=linking)
        (folder / "sites.csv").write_bytes(lines("Id,offsets,code,group", *(f"{x},a" for x in LINKS)))
        assert load_gold(folder / "sites.csv", task=linking).groups
        relations = replace(linking, source="relations", fields=("head", "tail"))
        (folder / "relations").write_bytes(
            lines(*(f"{name}\tCID\t{own[0]}\t{own[-1]}" for name, own in SETS.items()))
        )
        assert findings(
            (folder / "relations").read_bytes(), {"r": load_gold(folder / "relations", task=relations)}
        )
        load_gold(saved("labels", "as it is", ".csv"), task=golds["labels"].task)
        for case in ("CoNLL", "PubTator"):
            convert({"train": saved("spans", case, ".txt")}, folder / case, {"kind": "spans"}, None, 0)
    finally:
        sys.setprofile(None)
    listed = [(str(path), name) for path, name in readers()]
    assert len(listed) > 10 and set(listed) <= called


def test_the_published_ncbi_files(tmp_path):
    corpus = ROOT.parent / "shared/data/ncbi-disease"
    if not corpus.is_dir():
        pytest.skip("needs ../shared/data/ncbi-disease")
    files = {path.relative_to(corpus).as_posix(): path for path in corpus.rglob("*") if path.is_file()}
    settings = {"name": "diseases", "kind": "spans", "metric": "micro_f1"}
    convert({"train": files["NCBItestset_corpus.txt"]}, task := tmp_path / "task", settings, None, 0)
    gold = load_gold(task / "data", task=task / "task.toml", raw_text_dir=task / "raw_text")
    refused = {name for name, path in files.items() if findings(path.read_bytes(), {"test": gold})}
    assert refused == {name for name in files if "test" in name} and len(refused) > 1
