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
