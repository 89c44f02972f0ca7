"""A network of the kit's own as a transformers model, in a folder that carries its code."""

from collections.abc import Collection
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import torch
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel

from baselines.neural.standalone import standalone_source
from baselines.recipes.settings import Runtime
from baselines.runs.folder import Run
from scorer.reading.problems import InputError

CODE = "modeling"


class PortableConfig(PreTrainedConfig):
    """`encoder_settings` is the backbone's configuration, and `run_settings` has what the run adds to it."""

    model_type = "medtask-kit"
    encoder_settings: dict[str, object] | None = None
    run_settings: dict[str, object] | None = None


class PortableModel(PreTrainedModel):
    """A subclass adds the `head`, which stays in float32 under an encoder in half precision."""

    config_class = PortableConfig
    _keep_in_fp32_modules_strict = ["head"]  # noqa: RUF012

    def __init__(self, config: PortableConfig) -> None:
        super().__init__(config)
        backbone = dict(config.encoder_settings or {})
        self.encoder = AutoModel.from_config(
            AutoConfig.for_model(str(backbone.pop("model_type")), **backbone)
        )
        self.settings = cast(SimpleNamespace, _by_attribute(config.run_settings))


def _by_attribute(stored: object) -> object:
    """Settings from JSON. A table of categories, which may be empty, stays a table with numbers for keys."""
    if isinstance(stored, list):
        return [_by_attribute(value) for value in stored]
    if not isinstance(stored, dict):
        return stored
    if any(str(key).isidentifier() for key in stored):
        return SimpleNamespace(**{key: _by_attribute(value) for key, value in stored.items()})
    return {int(key): value for key, value in stored.items()}


def check_exportable(run: Run, settings: Runtime) -> None:
    if settings.int8:
        raise InputError(
            f"{run.folder}: predicts in int8, which a pipeline cannot; to export what the run answers "
            "without it, add --set prediction.int8=false"
        )


def save_portable(
    model_type: type[PortableModel],
    auto_class: str,
    network: torch.nn.Module,
    settings: dict[str, object],
    folder: Path,
    unused: Collection[str] = (),
) -> None:
    """`network` has an `encoder` and a `head`. The folder gets the model's code, less `unused`."""
    encoder = cast(PreTrainedModel, network.encoder)
    backbone = encoder.config.to_diff_dict() | {"dtype": str(encoder.dtype).removeprefix("torch.")}
    classes = {"AutoConfig": f"{CODE}.PortableConfig", auto_class: f"{CODE}.{model_type.__name__}"}
    config = PortableConfig.from_dict(settings | {"encoder_settings": backbone, "auto_map": classes})
    # On this device the new model's own weights take no memory.
    with torch.device("meta"):
        model = model_type(config)
    model.encoder, model.head = encoder, network.head
    model.save_pretrained(folder)
    (folder / f"{CODE}.py").write_text(standalone_source(model_type.__module__, unused), encoding="utf-8")
