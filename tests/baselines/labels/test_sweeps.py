import pytest

from tests.baselines.helpers import sets
from tests.baselines.labels.helpers import read_csv, succeed

# The rows of each table, once one backbone stands in for all.
SWEEPS = {
    "abstracts-grid": 3,
    "abstracts-seeds": 6,
    "abstracts-tuned": 3,
    "abstracts-losses": 3,
    "abjadmed-ablation": 13,
    "abjadmed-encoders": 1,
}


@pytest.mark.parametrize("name", SWEEPS)
def test_a_packaged_sweep_runs_on_a_tiny_model(name, encoder, corpus, tmp_path, no_plots):
    tiny = sets(backbone=encoder, seed=0, training__steps=2, training__batch_size=2, model__frozen_layers=0)
    succeed(
        "sweep",
        name,
        "--task",
        "abstracts",
        "--data",
        corpus,
        "--out",
        tmp_path,
        *tiny,
        *sets(tuning__abstain_below=0),
    )
    rows = read_csv(tmp_path / "results.csv")
    assert len(rows) == SWEEPS[name]
    assert all(cell for row in rows for column, cell in row.items() if column.endswith("_mean"))


def test_a_sweep_tunes_without_training_and_draws_the_test_split(corpus, tmp_path, no_plots):
    (tmp_path / "sweep.toml").write_text(
        'recipes = ["abstracts-quick"]\ntest = true\ncolumns = ["test_score"]\n'
        'figures = ["ranking", "confusions"]\n'
        '[variants]\nplain.model.c = 3\nadjusted = { tune = "plain", tuning.logit_adjustment = true }'
    )
    command = ["sweep", tmp_path / "sweep.toml", "--data"]
    assert succeed(*command, corpus, "--out", tmp_path / "a").count("with 20 held out") == 1
    assert [float(row["test_score_mean"]) > 0.9 for row in read_csv(tmp_path / "a/results.csv")] == [True] * 2
    assert {path.name for path in tmp_path.glob("a/*.png")} == {"ranking.png", "confusions.png"}
    # A single table must not pass for its own test split.
    assert "no labelled test split" in succeed(
        *command, corpus / "medical_tc_train.csv", "--out", tmp_path / "b"
    )
    assert "test_score_mean" not in read_csv(tmp_path / "b/results.csv")[0]
