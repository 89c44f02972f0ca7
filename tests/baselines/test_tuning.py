import pytest

from baselines.spans.data import read_data
from baselines.spans.decoding import within_lengths
from baselines.spans.settings import Prediction, TaggerTuning
from baselines.spans.tags import Found
from baselines.spans.tuning import tune
from baselines.workflow import plan_run


@pytest.fixture(scope="module")
def data(meddec):
    return read_data(plan_run("medexact-quick", meddec, None, {"tokenizer": "plain"}), str(meddec))


def gold_and_mistakes(data, settings):
    """The gold, with one span as long as the note and one doubtful span that only the second view finds."""
    predicted = {}
    for name, document in data.validation.documents.items():
        spans = [Found(*span, 0.9) for span in document.markup.spans] + [Found(0, len(document.text), 3, 0.9)]
        spans += [Found(0, 9, 5, 0.4)] + [Found(10, 19, 7, 0.9)] * bool(settings.views[1].anchor)
        confident = (span for span in spans if span.confidence >= settings.thresholds.get(span.category, 0))
        predicted[name] = list(within_lengths(document.text, confident, settings))
    return predicted


def test_tuning_finds_the_settings_that_remove_mistakes_and_changes_no_other(data):
    start = Prediction(views=[{"size": 8}, {"size": 16}], min_length={6: 500})
    grids = {"thresholds": [0.3, 0.5, 0.95], "anchor_weights": [[0, 1], [1, 0]], "outside_bias": [1]}
    tuning = TaggerTuning(max_length=[3], min_length=[6], **grids)
    tuned = tune(start, tuning, data, lambda settings: gold_and_mistakes(data, settings))
    assert (tuned.thresholds, tuned.min_length, tuned.outside_bias) == ({5: 0.5}, {}, 0)
    assert [view.anchor for view in tuned.views] == [1, 0]
    assert 20 < tuned.max_length[3] < 60
