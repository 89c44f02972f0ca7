"""The neural classifier beside the stock tools of transformers, on the same model and rows.

python benchmarks/classifier_speed.py predict RUN --input test.csv --gold solution.csv
python benchmarks/classifier_speed.py epoch abjadmed-cpu --task task.toml --data train.csv
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

from baselines.runs import actions, training
from baselines.runs.folder import Run
from baselines.tables.data import read_inputs
from baselines.tables.neural.network import Classifier
from baselines.tables.neural.systems import load_classifier
from baselines.tables.settings import ClassifierRecipe, NetworkRun
from baselines.tables.system import TableSystem
from baselines.tables.text import clean
from scorer import evaluate, load_gold
from scorer.core.counts import Floats
from scorer.kinds.table_task import TableTask


class ForPipeline(transformers.PreTrainedModel):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__(transformers.PreTrainedConfig())
        self.config.num_labels = classifier.head.output.out_features
        self.classifier = classifier

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, **unused: Any) -> Any:
        return {"logits": self.classifier(input_ids, attention_mask)}


@click.group(help=__doc__)
def main() -> None:
    # The pipeline complains of a model class that it does not know, and then runs it.
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    click.echo(f"torch {torch.__version__} on {torch.get_num_threads()} threads")


@main.command()
@click.argument("folder", metavar="RUN")
@click.option("--input", "table", required=True)
@click.option("--gold")
@click.option("--turns", default=5, help="The contenders take turns, each on the same share of the rows.")
@click.option("--rows", "most", type=int, help="Time only so many rows. The gold then goes unused.")
@click.option("--cpu_time", is_flag=True, help="For one thread on a busy machine.")
def predict(folder: str, table: str, gold: str | None, turns: int, most: int | None, cpu_time: bool) -> None:
    """From texts to logits, tokenising included. Loading the model is not. Of folds, the first is used."""
    run = Run.open(folder).expecting(ClassifierRecipe, TableTask)
    inputs = read_inputs(run, table)
    texts = [clean(text, run.recipe.data) for text in inputs.texts[:most]]
    clock = time.process_time if cpu_time else time.perf_counter
    exact, eight_bit = (
        load_classifier(run.overridden([f"prediction.int8={on}"]).parts()[0]) for on in ("false", "true")
    )
    pipeline = transformers.pipeline(
        "text-classification", ForPipeline(exact).eval(), tokenizer=exact.tokenizer
    )
    options: Any = {
        "truncation": True,
        "max_length": run.recipe.model.max_length,
        "function_to_apply": "none",
    }

    def stock(rows: Sequence[str]) -> Floats:
        answers: Any = pipeline(list(rows), top_k=None, **options)
        logits = [{one["label"]: one["score"] for one in answer} for answer in answers]
        return np.array([[row[f"LABEL_{place}"] for place in range(len(row))] for row in logits])

    contenders: dict[str, Any] = {"pipeline": stock, "float32": exact.logits, "int8": eight_bit.logits}
    seconds, logits = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}  # type: Any, Any
    for part in np.array_split(np.arange(len(texts)), turns):
        for name, function in contenders.items():
            started = clock()
            logits[name].append(function([texts[row] for row in part]))
            seconds[name] += clock() - started
    labels, decision = np.array(list(run.task.labels)), TableSystem.of(run).decision()
    chosen = {name: labels[decision.classes(np.concatenate(logits[name]))] for name in contenders}
    for name in contenders:
        ratio = seconds["pipeline"] / seconds[name]
        line = f"{name:<9}{len(texts) / seconds[name]:8.1f} rows/s {ratio:6.2f}x"
        line += f"   {(chosen[name] != chosen['pipeline']).sum()} labels differ"
        if gold and not most:
            answers = dict(zip(inputs.ids, chosen[name].tolist(), strict=True))
            line += f"   score {evaluate(load_gold(gold, task=run.task), answers).score:.4f}"
        click.echo(line)


@main.command()
@click.argument("recipe")
@click.option("--task")
@click.option("--data", required=True)
@click.option("--fraction", default=1.0, help="The share of the training rows that makes the epoch.")
def epoch(recipe: str, task: str | None, data: str, fraction: float) -> None:
    """From the first optimiser step to the last: neither side's set-up, validation or saving counts."""
    with TemporaryDirectory() as scratch:
        overrides = {"train_fraction": fraction, "training.epochs": 1, "model.probe": 0}
        run = actions.plan_run(recipe, Path(scratch, "run"), task, overrides).expecting(
            ClassifierRecipe, TableTask
        )
        seconds = {
            "Trainer": _step_seconds(lambda: _stock_epoch(run, data, scratch, embeddings=True)),
            "Trainer, word embeddings frozen": _step_seconds(
                lambda: _stock_epoch(run, data, scratch, embeddings=False)
            ),
            recipe: _step_seconds(lambda: training.train(run, data)),
        }
    for name, each in seconds.items():
        click.echo(f"{name:<32}{each:7.3f} s a step {seconds['Trainer'] / each:6.2f}x")


def _step_seconds(train: Callable[[], None]) -> float:
    times: list[float] = []
    with register_optimizer_step_post_hook(lambda *arguments: times.append(time.perf_counter())):
        train()
    return (times[-1] - times[0]) / (len(times) - 1)


def _stock_epoch(run: NetworkRun, data: str, scratch: str, *, embeddings: bool) -> None:
    recipe, rows = run.recipe, TableSystem.of(run).read(data).first_training_rows()
    depth: dict[str, Any] = {"num_hidden_layers": recipe.model.layers} if recipe.model.layers else {}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        recipe.backbone, num_labels=len(run.task.labels), dtype=torch.float32, **depth
    )
    model.get_input_embeddings().requires_grad_(embeddings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.backbone)
    examples = [
        {**tokenizer(text, truncation=True, max_length=recipe.model.max_length), "label": label}
        for text, label in zip(rows.texts, rows.classes.tolist(), strict=True)
    ]
    arguments = transformers.TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=recipe.training.batch_size,
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    transformers.Trainer(model, arguments, transformers.DataCollatorWithPadding(tokenizer), examples).train()


if __name__ == "__main__":
    main()
