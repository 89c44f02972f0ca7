import re
from pathlib import Path

import pytest

from baselines.recipes.reading import RECIPES, load_recipe, parse_overrides
from baselines.spans.settings import TaggerTuning
from scorer import InputError
from tests.baselines.helpers import sets


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.toml")))
def test_a_packaged_recipe_is_listed_and_can_be_printed_as_ones_own(baselines, name, tmp_path):
    assert name in baselines("recipes")
    (tmp_path / "own.toml").write_text(baselines("recipes", name), encoding="utf-8")
    assert load_recipe(str(tmp_path / "own.toml")) == load_recipe(name)


def test_the_medexact_recipe_keeps_the_values_that_its_paper_fixes():
    recipe = load_recipe("medexact-paper")
    assert recipe.tuning == TaggerTuning()
    assert [view.specialist for view in recipe.prediction.views] == [0.4, 0.4, 0.1, 0.1]
    assert (recipe.prediction.min_length, recipe.prediction.max_length) == ({6: 3, 9: 24}, {2: 98})


def test_the_manuals_torchrun_example_keeps_the_papers_batch():
    page = (Path(__file__).parents[2] / "docs/baselines.md").read_text(encoding="utf-8").replace("\\\n", "")
    ((processes, options),) = re.findall(r"torchrun .*--nproc-per-node (\d+) .* medexact-paper (.*)", page)
    training = load_recipe("medexact-paper", parse_overrides(re.findall(r"--set (\S+)", options))).training
    assert (training.batch_size, int(processes) * training.accumulation) == (8, 2)


def test_set_reads_values_as_users_type_them():
    typed = ["training.learning_rate=1e-4", "training.warmup = .2", "backbone=../my models/a=b"]
    typed += ["preparation.compact=False", "prediction.min_length.6=5", "prediction.max_length={}"]
    recipe = load_recipe("medexact-paper", parse_overrides(typed))
    assert (recipe.training.learning_rate, recipe.training.warmup, recipe.training.steps) == (1e-4, 0.2, 2750)
    assert (recipe.backbone, recipe.preparation.compact) == ("../my models/a=b", False)
    assert (recipe.prediction.min_length, recipe.prediction.max_length) == ({6: 5, 9: 24}, {})


def test_setting_epochs_replaces_a_recipes_steps():
    assert load_recipe("medexact-paper", parse_overrides(["training.epochs=1"])).training.steps is None


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (sets(training__epocs=2), "unknown setting training.epocs; did you mean training.epochs?"),
        (sets(learning_rate=1), "did you mean training.learning_rate?"),
        (sets(training__steps="many"), "training.steps: Input should be a valid integer"),
        (sets(training__learning_rate="nan"), "training.learning_rate: Input should be a finite number"),
        (sets(loss__name="focl"), "loss.name: use cross_entropy, weighted, focal or"),
        (sets(train_fraction=30), "train_fraction: Input should be less than or equal to 1"),
        (sets(system="other"), "system must be one of"),
        (["--set", "seed"], "write key=value"),
        (["--task", "abstracts"], "is for a task of spans"),
    ],
)
def test_a_mistake_is_named_before_the_data_is_read(baselines, options, advice, tmp_path):
    assert advice in baselines(
        "train", "medexact-paper", "--data", "-", "--out", tmp_path, *options, status=1
    )


def test_a_recipe_file_extends_another_and_finds_its_task_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "medexact-paper"\ntask = "task.toml"\nloss.r_drop = 0\n')
    (tmp_path / "own.toml").write_bytes(
        '\ufeffextends = "base.toml"\r\n[loss]\r\nname = "focal"\r\n'.encode()
    )
    recipe = load_recipe(str(tmp_path / "own.toml"))
    assert (recipe.loss.name, recipe.loss.r_drop, recipe.loss.soft_f1) == ("focal", 0, 0.2)
    assert recipe.task == str(tmp_path / "task.toml")


def test_a_recipe_cannot_extend_itself(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "own.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_recipe(str(tmp_path / "own.toml"))
