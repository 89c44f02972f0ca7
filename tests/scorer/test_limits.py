"""Oversized submissions are refused by a process whose memory and CPU time are capped."""

import gzip
import os
import subprocess
import sys

import pytest

from scorer import InputError, evaluate
from scorer.kinds.spans.submission import span_records
from scorer.reading.files import Source
from scorer.reading.unicode import normalised
from tests.archives import zipped

resource = pytest.importorskip("resource")


def document(span, times):
    return b'[{"file_name":"1_10_1","predictions":[' + b",".join([span] * times) + b"]}]"


OVERSIZED = {
    "gzip bomb": ("spans", lambda: gzip.compress(b" " * 10**7) * 300, "limit of 50 MB"),
    "zip bomb": ("spans", lambda: zipped({"a.json": b" " * 51_000_000}), "limit of 50 MB"),
    "nesting": ("spans", lambda: b"[" * 40_000_000, "limit of 16 levels"),
    "containers": ("spans", lambda: document(b"[]", 15_000_000), "limit of 1,000,000 spans"),
    "spans": ("spans", lambda: document(b"0", 1_000_001), "limit of 1,000,000 spans"),
    "whole notes": (
        "spans",
        lambda: document(b'{"start_offset":0,"end_offset":70,"category":3}', 400),
        "limit of 200 times",
    ),
    "ann lines": ("spans", lambda: zipped({"1_10_1.ann": b"T\t3 0 1\n" * 5_000_000}), "1,000,000 lines"),
    "pubtator lines": ("spans", lambda: b"1\t0\t1\t\t3\n" * 5_000_000, "1,000,000 lines"),
    "files": ("spans", lambda: zipped({"a": b"PK\x01\x02" * 200_000}, 0), "limit of 200,000 files"),
    "rows": ("labels", lambda: b"Id,Predicted\n" + b"0,1\n" * 12_000_000, "limit of 1,000,000 rows"),
    "empty rows": ("labels", lambda: b"Id,Predicted\n" + b"\n" * 49_000_000, "limit of 1,000,000 rows"),
    "cells": ("labels", lambda: b"Id,Predicted\n" + b"," * 49_000_000, "limit of 20,000,000 cells"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("case", OVERSIZED)
def test_past_a_limit_the_file_is_refused_within_the_caps(notes, case):
    kind, build, message = OVERSIZED[case]
    inputs = ["--input", notes.root / "raw_text"]
    if kind == "labels":
        inputs = ["--task", "abstracts", "--input", notes.write("test.csv", "text\na\n")]
    command = [
        sys.executable,
        "-m",
        "scorer",
        "validate",
        *inputs,
        "--predictions",
        notes.write("run", build()),
    ]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(command, preexec_fn=cap, env=environment, capture_output=True, text=True)
    (notes.root / "run").unlink()
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_size_limit_can_be_changed(notes):
    gold, path = notes.load(), notes.write("run.json", b"[" + b" " * 2_000_000 + b"]")
    assert evaluate(gold, path).score == 0
    with pytest.raises(InputError, match="limit of 1 MB"):
        evaluate(gold, path, max_bytes=1_000_000)


def test_span_text_just_under_the_limit_is_scored(notes):
    assert (
        evaluate(notes.load(), span_records({"1_10_1": [(0, 70, 3)] * 371})).scores.classes[1].predicted == 1
    )


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0f73\u0f75", "\uff9e\u0301"])
def test_a_pile_of_combining_marks_is_refused(marks):
    with pytest.raises(InputError, match="The name has 100 or more combining marks"):
        normalised("a" + marks * 40_000, "NFKC", "The name")
    assert normalised("e\u0301" * 40_000) == "\xe9" * 40_000


def test_text_that_resembles_a_tar_header_is_unpacked_as_text():
    text = b" " * 256 + b"mustard"
    assert Source("run.csv.gz", gzip.compress(text)).unpacked((".csv",)).data == text
