from baselines.spans.repeats import with_repeats
from baselines.spans.tags import Found


def marked(text, *phrases):
    spans = [Found(text.index(phrase), text.index(phrase) + len(phrase), 1, 0.9) for phrase in phrases]
    return [(span.start, text[span.start : span.end]) for span in sorted(with_repeats(text, spans))]


def test_a_phrase_is_marked_again_as_whole_words():
    assert marked("gout, not gouty; gout", "gout") == [(0, "gout"), (17, "gout")]


def test_an_abbreviation_counts_and_a_word_in_brackets_does_not():
    assert marked("Wilson disease (WD). WD", "Wilson disease")[1:] == [(16, "WD"), (21, "WD")]
    assert marked("Wilson disease (worse). worse", "Wilson disease") == [(0, "Wilson disease")]


def test_a_repeat_never_overlaps_another_span():
    text = "cancer; breast cancer; breast cancer"
    assert marked(text, "cancer", "breast cancer") == [
        (0, "cancer"),
        (8, "breast cancer"),
        (23, "breast cancer"),
    ]
