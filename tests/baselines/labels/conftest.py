import pytest

from tests.baselines.labels.helpers import WORDS, synthetic_rows, train, write_table, write_tiny_decoder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder in the layout of Medical Abstracts."""
    folder = tmp_path_factory.mktemp("corpus")
    for split, count in (("train", 200), ("test", 40)):
        rows = [(label, text) for text, label in synthetic_rows(count, seed=count)]
        write_table(folder / f"medical_tc_{split}.csv", rows, ("condition_label", "medical_abstract"))
    return folder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from tests.baselines.tiny import write_tiny_encoder

    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"), WORDS, width=16, layers=2)


@pytest.fixture(scope="session")
def decoder(tmp_path_factory):
    return write_tiny_decoder(tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="session")
def quick_run(corpus, tmp_path_factory):
    run = tmp_path_factory.mktemp("quick")
    train("abstracts-quick", corpus, run, data__test=corpus)
    return run


@pytest.fixture
def no_plots(monkeypatch):
    """Plots take most of a tiny run's time."""
    monkeypatch.setattr("baselines.neural.engine.save_curves", lambda run, history: None)
