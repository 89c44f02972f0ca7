from itertools import chain

import pytest

from baselines.runs.actions import plan_run
from baselines.spans.answers import report
from baselines.spans.data import read_spans
from baselines.spans.decoding import within_lengths
from baselines.spans.settings import TaggerPrediction, TaggerTuning
from baselines.spans.tags import Found
from baselines.spans.tuning import searches, tune


@pytest.fixture(scope="module")
def data(meddec):
    return read_spans(plan_run("medexact-quick", meddec, None, {"tokenizer": "plain"}), str(meddec))


def gold_and_mistakes(gold, settings):
    """The gold, with one span as long as the note and one doubtful span that only the second view finds."""
    predicted = {}
    for name, document in gold.documents.items():
        spans = [Found(*span[:3], 0.9) for span in document.markup.spans] + [
            Found(0, len(document.text), 3, 0.9)
        ]
        spans += [Found(0, 9, 5, 0.4)] + [Found(10, 19, 7, 0.9)] * bool(settings.views[1].anchor)
        confident = (span for span in spans if span.confidence >= settings.thresholds.get(span.category, 0))
        predicted[name] = list(within_lengths(document.text, confident, settings, gold.task))
    return predicted


def test_tuning_finds_the_settings_that_remove_mistakes_and_changes_no_other(data):
    start = TaggerPrediction(views=[{"size": 8}, {"size": 16}], min_length={6: 500})
    grids = {"thresholds": [0.3, 0.5, 0.95], "anchor_weights": [[0, 1], [1, 0]], "outside_bias": [1]}
    tuning = TaggerTuning(max_length=[3], min_length=[6], **grids)
    gold, plan = data.labelled.gold(data.validation), [*chain(*searches(tuning, data, data.usable).values())]
    tuned = tune(start, plan, lambda settings: report(gold, gold_and_mistakes(gold, settings)).score)
    assert (tuned.thresholds, tuned.min_length, tuned.outside_bias) == ({5: 0.5}, {}, 0)
    assert [view.anchor for view in tuned.views] == [1, 0]
    assert 20 < tuned.max_length[3] < 60
