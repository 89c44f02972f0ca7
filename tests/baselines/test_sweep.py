import csv
import statistics
from pathlib import Path

import pytest

from baselines.recipes.reading import SWEEPS, load_recipe
from baselines.spans.settings import TaggerLoss
from baselines.sweeps.running import load_sweep, plan_rows
from tests.baselines.helpers import read_json, sets


def results(out):
    with (out / "results.csv").open(encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", sorted(path.stem for path in SWEEPS.glob("*.toml")))
def test_every_run_of_a_packaged_sweep_is_valid_and_differs(name):
    runs = [run for row in plan_rows(load_sweep(name), Path("out"), None, {}) for run in row.runs]
    assert (
        len({run.recipe.model_dump_json() for run in runs})
        == len({run.folder for run in runs})
        == len(runs)
        > 1
    )


def test_the_papers_alternatives_start_from_plain_cross_entropy():
    rows = {row.name: row.runs[0] for row in plan_rows(load_sweep("medexact-alternatives"), Path(), None, {})}
    assert rows["cross-entropy"].recipe.loss == TaggerLoss()
    assert {run.recipe.loss.smoothing for run in rows.values()} == {0}


def test_the_papers_ablation_ends_in_the_papers_system():
    last = plan_rows(load_sweep("medexact-ablation"), Path(), None, {})[-1]
    assert last.runs[0].recipe == load_recipe("medexact-paper")


def test_an_override_takes_the_place_of_a_grids_axis():
    (row,) = plan_rows(load_sweep("medexact-backbones"), Path("out"), None, {"backbone": "mine"})
    assert (row.name, row.runs[0].recipe.backbone) == ("medexact-paper", "mine")


def test_a_sweep_gives_mean_and_spread_and_repeats_no_work(baselines, meddec, tmp_path):
    sweep, out = tmp_path / "sweep.toml", tmp_path / "out"
    text = 'recipes = ["medexact-quick"]\nseeds = [1, 2]\ngrid.train_fraction = [0.1, 0.3]\n'
    sweep.write_text(text)
    command = ["sweep", sweep, "--data", meddec, "--out", out, "--tokenizer", "plain"]
    assert "already trained" not in baselines(*command)
    sweep.write_text(text.replace("[1, 2]", "[1, 2, 3]"))
    assert baselines(*command).count("already trained") == 4
    scores = [read_json(path)["score"] for path in out.glob("train_fraction-0-3-*/*/metrics.json")]
    row = results(out)["train_fraction=0.3"]
    assert (row["seeds"], float(row["score_mean"])) == ("3", statistics.mean(scores))
    assert float(row["score_sd"]) == statistics.stdev(scores) > 0


def test_a_run_that_fails_stops_no_other(baselines, meddec, tiny_tagger, tmp_path):
    text = (
        f"recipes = ['{tiny_tagger}']\nplot = 'parameters'\n[variants]\nbad.backbone = './x'\n'=good' = {{}}"
    )
    (tmp_path / "sweep.toml").write_text(text)
    options = ["--data", meddec, "--out", tmp_path, *sets(training__steps=1)]
    assert "Not every run finished" in baselines("sweep", tmp_path / "sweep.toml", *options, status=1)
    assert {name: row["seeds"] for name, row in results(tmp_path).items()} == {"bad": "0", "'=good": "1"}
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


def test_each_of_the_papers_alternatives_trains_another_model(baselines, meddec, tiny_tagger, tmp_path):
    settings = sets(backbone=tiny_tagger.with_name("encoder"), training__steps=2, training__warmup=0)
    settings += sets(training__validations=1, training__batch_size=2, tuning="{}", tokenizer="plain")
    baselines("sweep", "medexact-alternatives", "--data", meddec, "--out", tmp_path, *settings)
    heads = [path.read_bytes() for path in tmp_path.glob("*/*/model/head.safetensors")]
    # Two rows have plain cross-entropy's weights: thresholds come later, and --set replaces BioLinkBERT.
    assert (len(heads), len(set(heads))) == (8, 6)


def test_a_row_is_never_named_after_a_value_that_it_did_not_use(baselines, meddec, tmp_path):
    sweep = tmp_path / "sweep.toml"
    sweep.write_text('recipes = ["medexact-quick"]\ngrid."model.c" = [1, 2]\nvariants.strong."model.c" = 3')
    options = ["--data", meddec, "--out", tmp_path / "out", "--tokenizer", "plain"]
    assert "model.c is in the grid and in the variant" in baselines("sweep", sweep, *options, status=1)
    sweep.write_text('recipes = ["medexact-quick"]\ncolumns = ["spam_f1"]')
    assert "has a number at spam_f1" in baselines("sweep", sweep, *options)
