"""Reading recipes: packaged or the user's own TOML files, with `--set` applied."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from baselines.recipes.settings import Recipe
from baselines.recipes.systems import find_system
from scorer.reading.files import Source, files_in
from scorer.reading.problems import InputError, Problems

RECIPES = Path(__file__).parent
SWEEPS = RECIPES.with_name("sweeps")
M = TypeVar("M", bound=BaseModel)


def load_recipe(name: str, *overrides: Mapping[str, Any]) -> Recipe:
    settings = reduce(merged, overrides, read_extended(name, RECIPES, "recipe"))
    where = Path(name).name
    return validated(find_system(settings.get("system"), where).recipe_type(), settings, where)


def read_extended(name: str, folder: Path, noun: str, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe's or sweep's settings, laid over those of the one that it `extends`."""
    path = find_toml(name, folder, noun, extended_by[-1].parent if extended_by else Path())
    if path.resolve() in extended_by:
        raise InputError(f"{path}: the {noun} extends itself")
    settings = Source.read(path).toml()
    if (task := str(settings.get("task", ""))).endswith(".toml"):
        settings["task"] = str(path.parent / task)
    if "extends" not in settings:
        return settings
    return merged(
        read_extended(str(settings.pop("extends")), folder, noun, (*extended_by, path.resolve())), settings
    )


def find_toml(name: str, folder: Path, noun: str, beside: Path = Path()) -> Path:
    packaged = files_in(folder, ".toml")
    path = packaged.get(name.lower(), beside / name)
    if not path.is_file():
        raise InputError(f"{name}: no such {noun}; name a TOML file or one of {', '.join(packaged)}")
    return path


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`a.b=1` as `{"a": {"b": 1}}`. A value that is not TOML is text, so paths need no quotes."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals and text):
            raise InputError(f"--set {assignment}: write key=value, such as training.epochs=2")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        overrides = merged(overrides, {key: value})
    return overrides


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, except that an empty one clears. A dotted key reaches into its table."""
    result = dict(base)
    if "epochs" in overrides and "steps" not in overrides:
        # Steps outrank epochs, so inherited ones would leave this override without effect.
        result.pop("steps", None)
    for dotted, value in overrides.items():
        key, _, rest = dotted.partition(".")
        if rest:
            value = {rest: value}
        if isinstance(value, Mapping) and value:
            value = merged(result[key] if isinstance(result.get(key), Mapping) else {}, value)
        result[key] = value
    return result


def validated(model: type[M], settings: Mapping[str, Any], where: str) -> M:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problems = Problems()
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                problems.add(where, f"unknown setting {key}; {_advice(key, model)}")
            else:
                message = fault["msg"].removeprefix("Value error, ")
                problems.add(where, f"{key}: {message}" if key else message)
        raise InputError(problems.listed, problems.total) from None


def _advice(key: str, model: type[BaseModel]) -> str:
    known = _keys(model)
    if key == "tokenizer":
        return "leave out --tokenizer, which is for span tasks"
    if key in ("training", "loss", "backbone"):
        return "only the neural recipes have it"
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = same_name or difflib.get_close_matches(key, known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"the settings are {', '.join(known)}"


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            keys += [f"{name}.{key}" for key in _keys(field.annotation)]
        else:
            keys.append(name)
    return keys
