"""A tagger as a folder for `transformers.pipeline("token-classification")`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from baselines.neural.inference import ready_to_predict
from baselines.neural.portable import CODE, check_exportable, save_portable
from baselines.runs.system import Exported
from baselines.spans.decoding import check_categories
from baselines.spans.network import open_network
from baselines.spans.portable import SpanPipeline, TaggerForTokenClassification
from baselines.spans.settings import TaggerRun
from baselines.spans.tags import Tagset
from scorer.kinds.spans.preparing import is_refined
from scorer.kinds.spans.span import SPAN_KEYS

_TASK, _AUTO_CLASS = "token-classification", "AutoModelForTokenClassification"


def write_pipeline(run: TaggerRun, folder: Path) -> Exported:
    """transformers' own pipeline has no preparation, views or Viterbi, so the folder carries the kit's."""
    recipe, task, (part,) = run.recipe, run.task, run.parts()
    check_exportable(run, recipe.prediction)
    check_categories(recipe.prediction.categories(), "prediction", task)
    network, tokenizer = open_network(part)
    ready_to_predict(network, recipe.prediction, tokenizer)
    names = {
        category: task.labels[category] if task.typed else "Span" for category in Tagset.of(task).categories
    }
    tags = ["O", *(f"{kind}-{name}" for name in names.values() for kind in "BI")]
    used = recipe.model_dump(mode="json", include={"model", "preparation", "prediction"})
    settings: dict[str, object] = {
        "id2label": dict(enumerate(tags)),
        "label2id": {tag: index for index, tag in enumerate(tags)},
        # Pairs, because the order of the labels is that of the tags, and a configuration sorts its keys.
        "run_settings": used
        | {"task": {"typed": task.typed, "metric": task.metric}, "labels": [*names.items()]},
        "custom_pipelines": {_TASK: {"impl": f"{CODE}.{SpanPipeline.__name__}", "pt": [_AUTO_CLASS]}},
    }
    # Refining needs NLTK, which the pipeline can do without unless the run limits its spans' lengths.
    refines = is_refined(task) and (recipe.prediction.min_length or recipe.prediction.max_length)
    unused = () if refines else ("refine_span",)
    save_portable(TaggerForTokenClassification, _AUTO_CLASS, network, settings, folder, unused)
    tokenizer.save_pretrained(folder)
    written = {name: task.written(category) for category, name in names.items()}

    def as_answer(spans: Sequence[Mapping[str, object]]) -> object:
        rows = ((span["start"], span["end"], written[str(span["entity_group"])]) for span in spans)
        return [dict(zip(SPAN_KEYS, row, strict=True)) for row in rows]

    return Exported(_TASK, {"trust_remote_code": True}, as_answer)
