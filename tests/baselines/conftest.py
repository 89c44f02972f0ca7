import pytest
from click.testing import CliRunner

from baselines.cli import main
from scorer.kinds.spans.notes import read_notes
from server.demo.corpora import write_notes


@pytest.fixture(scope="session")
def baselines():
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def meddec(tmp_path_factory):
    """A synthetic MedDec folder. Its task.toml needs no Punkt data."""
    folder = tmp_path_factory.mktemp("meddec")
    write_notes(folder, {"train": 30, "val": 5, "test": 8}, sentences=12)
    return folder


@pytest.fixture(scope="session")
def tiny_tagger(meddec, tmp_path_factory):
    """The file of a recipe that trains a tiny encoder on `meddec` in a second or two."""
    from tests.baselines.tiny import write_tiny_encoder

    folder = tmp_path_factory.mktemp("tiny")
    write_tiny_encoder(folder / "encoder", read_notes(meddec / "raw_text").values(), words=120)
    (folder / "tiny.toml").write_text(
        f"""
        extends = "medexact-cpu"
        tokenizer = "plain"
        backbone = '{folder / "encoder"}'
        windows.size = 48
        prediction.views = [{{ size = 48 }}, {{ size = 48, offset = 24 }}]
        tuning = {{}}

        [training]
        steps = 12
        validations = 3
        learning_rate = 1e-2
        head_learning_rate = 2e-3
        freeze_embeddings = false
        """
    )
    return folder / "tiny.toml"


@pytest.fixture(scope="session")
def quick_run(baselines, meddec, tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "quick"
    baselines("train", "medexact-quick", "--data", meddec, "--out", run, "--task", meddec / "task.toml")
    return run
