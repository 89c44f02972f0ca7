"""Runs written by earlier releases, on synthetic notes. Never regenerated: each must keep working."""

from itertools import product
from pathlib import Path

import pytest

from baselines.runs.folder import FORMAT, Run
from tests.baselines.helpers import read_json

RELEASED = Path(__file__).with_name("released")


def spans(path):
    return {(one["file_name"], *span.values()) for one in read_json(path) for span in one["predictions"]}


@pytest.mark.parametrize(
    ("version", "name"),
    [*product(range(1, FORMAT + 1), ["medexact-quick", "tiny-tagger"]), (2, "refined-folds")],
)
def test_a_released_run_predicts_what_it_did(baselines, version, name, tmp_path):
    folder = RELEASED / f"format-{version}"
    baselines("predict", folder / name, "--input", folder / "notes", "--output", tmp_path / "now.json")
    assert len(spans(folder / f"{name}.json")) > 10
    assert spans(tmp_path / "now.json") == spans(folder / f"{name}.json")


def test_a_stored_recipe_keeps_its_values_under_the_new_names():
    linear = Run.open(RELEASED / "format-2/refined-folds").recipe
    assert (linear.model.c, linear.data.split_seed) == (0.2, 3)
    neural = Run.open(RELEASED / "format-1/tiny-tagger").recipe
    assert (neural.model.convolutions, neural.model.layers) == ([3], 0)
