"""The run folder: a trained system, with all that is needed to repeat it. Finished, it holds no pickle."""

import hashlib
import json
import platform
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, Self, cast

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from typing_extensions import TypeVar

from baselines.progress import is_main_process, say
from baselines.recipes.reading import merged, parse_overrides, validated
from baselines.recipes.settings import Recipe, Settings
from baselines.recipes.systems import SystemEntry, find_system
from baselines.recipes.upgrades import upgraded_recipe
from baselines.runs.resuming import changes, kept_batches, recipe_conflict
from scorer.core.task import Task
from scorer.reading.files import Source, StrPath, is_vacant, write_file
from scorer.reading.problems import InputError
from scorer.reading.protection import protect
from scorer.tasks.task_files import stored_task
from scorer.version import __version__

FORMAT = 3
MANIFEST, METRICS, TUNED = "run.json", "metrics.json", "prediction.json"
SECONDS_BETWEEN_CHECKPOINTS = 300
_LIBRARIES = {"baselines": ["numpy", "scikit-learn"], "neural": ["numpy", "torch", "transformers"]}

Arrays = dict[str, np.ndarray]
R = TypeVar("R", bound=Recipe, default=Recipe, covariant=True)
T = TypeVar("T", bound=Task, default=Task, covariant=True)
R2 = TypeVar("R2", bound=Recipe)
T2 = TypeVar("T2", bound=Task)


class AlreadyTrainedError(Exception):
    """The folder holds this very run, finished."""


@dataclass(frozen=True)
class Run(Generic[R, T]):
    folder: Path
    name: str
    recipe: R
    task: T

    @staticmethod
    def open(folder: StrPath) -> "Run":
        """A finished run."""
        folder = Path(folder)
        manifest = _read_manifest(folder)
        if not (folder / METRICS).is_file():
            raise InputError(f"{folder}: training has not finished; repeat its `baselines train` to resume")
        try:
            settings, task = manifest["recipe"], stored_task(manifest["task"])
            if (folder / TUNED).is_file():
                settings["prediction"] = _read_json(folder / TUNED)
            recipe_type = find_system(settings["system"], str(folder)).recipe_type()
            return Run(folder, manifest["name"], validated(recipe_type, settings, str(folder)), task)
        except (KeyError, TypeError):
            raise _damaged(folder / MANIFEST) from None

    def expecting(self, recipe_type: type[R2], task_type: type[T2]) -> "Run[R2, T2]":
        """For a caller that can use only some systems' runs."""
        if not (isinstance(self.recipe, recipe_type) and isinstance(self.task, task_type)):
            raise InputError(f"{self.folder}: a run of the system {self.recipe.system} cannot be used here")
        return cast("Run[R2, T2]", self)

    @property
    def system(self) -> SystemEntry:
        return find_system(self.recipe.system, self.name)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def metrics(self) -> dict[str, Any]:
        return self.read_json(METRICS)

    @property
    def source(self) -> str | None:
        """The --data that it trained on. Runs of format 1 do not say."""
        return _read_manifest(self.folder).get("data")

    @property
    def data_digest(self) -> str:
        return _read_manifest(self.folder).get("data_digest", "")

    def fold(self, number: int) -> Self:
        """Where the model of a fold, counted from 1, is trained. A refit makes that a scratch folder."""
        if self.recipe.refits:
            return replace(self, folder=self.checkpoints / f"fold-{number}")
        return replace(self, folder=self.folder / f"fold-{number}") if self.recipe.folds > 1 else self

    def held_out_model(self, number: int, advice: str) -> Self:
        """A fold's trained model. A refit has these only until its training ends."""
        if not (part := self.fold(number)).folder.is_dir():
            raise InputError(f"a refit keeps no held-out model, so {advice}")
        return part

    def parts(self) -> list[Self]:
        """The folders of the models that predict."""
        return [self] if self.recipe.refits else [self.fold(number) for number in self._fold_numbers()]

    def keep_held_out(self, number: int, outputs: Arrays) -> None:
        self.write_arrays(self._held_out_file(number), outputs)

    def held_out(self) -> list[Arrays]:
        """For each fold, its model's raw outputs on the items that it held out."""
        names = [self._held_out_file(number) for number in self._fold_numbers()]
        if not (self.folder / names[0]).is_file() and _read_manifest(self.folder)["format"] == 1:
            raise InputError(f"{self.folder}: this older run kept no validation outputs; train it again")
        return [self.read_arrays(name) for name in names]

    def _fold_numbers(self) -> range:
        return range(1, self.recipe.folds + 1)

    def _held_out_file(self, number: int) -> str:
        return f"validation-{number}.safetensors" if self.recipe.folds > 1 else "validation.safetensors"

    def retuned(self, overrides: Mapping[str, Any], folder: Path) -> Self:
        """A run to be made from this one's models. It starts from the recipe as it was before any tuning."""
        if fixed := sorted(overrides.keys() - {"tuning", "prediction"}):
            raise InputError(
                f"--set {fixed[0]}: fixed by training; only tuning.* and prediction.* settings can change"
            )
        settings = merged(_read_manifest(self.folder)["recipe"], overrides)
        return replace(self, folder=folder, recipe=validated(type(self.recipe), settings, self.name))

    def copy_models(self, trained: "Run") -> None:
        """All of the other run, but for what says how it was tuned and that it is finished."""
        own = shutil.ignore_patterns(MANIFEST, METRICS, TUNED)
        shutil.copytree(trained.folder, self.folder, ignore=own, dirs_exist_ok=True)
        self.folder.chmod(0o700)

    def overridden(self, assignments: Iterable[str]) -> Self:
        """The run with other `prediction` settings: the only ones that can change after training."""
        overrides = parse_overrides(assignments)
        if fixed := sorted(overrides.keys() - {"prediction"}):
            raise InputError(f"--set {fixed[0]}: fixed by training; only prediction.* settings can change")
        settings = merged(self.recipe.model_dump(mode="json"), overrides)
        return replace(self, recipe=validated(type(self.recipe), settings, self.name))

    def claim(self, data_digest: str, source: str | None) -> None:
        """Take the folder, to start or resume."""
        identity = {
            "recipe": self.recipe.model_dump(mode="json"),
            "task": self.task.to_dict(),
            "data_digest": data_digest,
        }
        if (self.folder / MANIFEST).is_file():
            self._check_same(identity)
        elif is_main_process() and not is_vacant(self.folder):
            raise InputError(f"{self.folder}: already exists and is not a run; choose a new or empty folder")
        if not is_main_process():
            return
        libraries = {name: version(name) for name in _LIBRARIES[self.system.extra]}
        versions = {"medtask-kit": __version__, "python": platform.python_version(), **libraries}
        try:
            # A model can give away the notes that it learned from.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self.folder / MANIFEST).is_file():
                self.folder.chmod(0o700)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be written ({error.strerror})") from None
        data = str(Path(source).resolve()) if source and Path(source).exists() else source
        manifest = {"format": FORMAT, "name": self.name, **identity, "data": data, "versions": versions}
        self.write_json(MANIFEST, manifest)

    def resumed(self) -> Self:
        """The run as its folder goes on with it, where it asks for smaller batches and more of them."""
        if not ((self.folder / MANIFEST).is_file() and self._has_progress()):
            return self
        settings = self.recipe.model_dump(mode="json")
        if not (kept := kept_batches(self._stored_identity()["recipe"], settings, self._is_finished())):
            return self
        say(
            f"The run keeps its batches of {kept['batch_size']}, on which its loss depends, and takes "
            f"{kept['micro_batch_size']} of their rows at a time (training.micro_batch_size)"
        )
        settings = merged(settings, {"training": kept})
        return replace(self, recipe=validated(type(self.recipe), settings, self.name))

    def _is_finished(self) -> bool:
        return (self.folder / METRICS).is_file()

    def _has_progress(self) -> bool:
        """An attempt that never reached a checkpoint has nothing to lose."""
        return self._is_finished() or any(self.folder.glob("**/checkpoints/*"))

    def _stored_identity(self) -> dict[str, Any]:
        stored = _read_manifest(self.folder)
        with suppress(ValueError, KeyError, TypeError):
            # This fills in the settings that were added after the run began.
            stored["recipe"] = type(self.recipe).model_validate(stored.get("recipe")).model_dump(mode="json")
            stored["task"] = stored_task(stored["task"]).to_dict()
        return stored

    def _check_same(self, identity: dict[str, Any]) -> None:
        if not self._has_progress():
            return
        stored, finished = self._stored_identity(), self._is_finished()
        differing = recipe_conflict(stored["recipe"], self.recipe, finished)
        if stored.get("task") != identity["task"]:
            differing.append(f"its task ({', '.join(changes(stored.get('task'), identity['task']))})")
        if stored.get("data_digest") != identity["data_digest"]:
            differing.append("its data")
        if differing:
            raise InputError(
                f"{self.folder}: holds a run that differs in {' and '.join(differing)}; "
                + ("choose another folder" if finished else "undo that to resume, or choose another folder")
            )
        if finished:
            raise AlreadyTrainedError

    def keep_tuned(self, prediction: Settings) -> None:
        """When the run is opened, these take the place of the recipe's `prediction` table."""
        self.write_json(TUNED, prediction.model_dump(mode="json"))

    def finish(self, metrics: Mapping[str, object]) -> None:
        """The metrics file comes last: it is what marks a run as finished."""
        self.write_json(METRICS, metrics)
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def write_json(self, name: str, value: object) -> None:
        write_file(self.folder / name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def read_json(self, name: str) -> Any:
        return _read_json(self.folder / name)

    def write_arrays(self, name: str, arrays: Arrays) -> None:
        write_file(self.folder / name, save({key: np.ascontiguousarray(arrays[key]) for key in arrays}))

    def read_arrays(self, name: str) -> Arrays:
        with reading(self.folder / name) as path:
            return load(Source.read(path).data)


def digest_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Reports a part of a run that cannot be loaded."""
    protect(path)
    try:
        yield path
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError):
        raise _damaged(path) from None


def _read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: not a run folder (no {MANIFEST}); name the --out of `baselines train`")
    manifest = _read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise _damaged(folder / MANIFEST)
    if manifest["format"] > FORMAT:
        raise InputError(
            f"{folder}: a run of format {manifest['format']}, but this release reads up to {FORMAT}; "
            "upgrade medtask-kit"
        )
    try:
        return manifest | {"recipe": upgraded_recipe(manifest["recipe"], manifest["format"])}
    except (KeyError, TypeError):
        raise _damaged(folder / MANIFEST) from None


def _read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(Source.read(path).text())


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: missing or damaged; copy the run folder again, or train anew")
