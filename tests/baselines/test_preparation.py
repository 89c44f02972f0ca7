import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from baselines.spans.preparation import count_lost, prepare
from baselines.spans.settings import Preparation
from scorer.kinds.spans.span import Span

ALL = Preparation()
ONLY_NORMALISE = Preparation(filter_lines=False, compact=False)
PIECES = [
    "Sex: F",
    "Service: ICU",
    "Discharge Medications:",
    "____",
    "\n",
    "\n",
    " ",
    "  ",
    "\t",
    "pain",
    "é😀",
]
NOTES = st.lists(st.sampled_from([*PIECES, *"\u00a0\ufeff“’—•"]), min_size=1, max_size=25).map("".join)
NOTE = (
    "Admission Date: [**2101-3-4**]   Discharge Date: [**2101-3-9**]\n\nService: MEDICINE\n=====\n"
    "Pt  said \u201cno\u201d\u00a0\u2014 twice.  \n  Discharge Medications: aspirin\n"
    "Followup Instructions:\n\u2022 Service dog at home"
)


def test_a_discharge_summary_loses_its_headers_and_spare_space():
    assert (
        prepare(NOTE, ALL).text
        == 'Pt said "no" - twice.\nDischarge Medications: aspirin\n- Service dog at home'
    )


def test_every_step_can_be_switched_off():
    assert prepare(NOTE, Preparation(normalise=False, filter_lines=False, compact=False)).text == NOTE


@given(NOTES)
def test_every_prepared_character_maps_back_to_itself_in_order(note):
    prepared, normalised = prepare(note, ALL), prepare(note, ONLY_NORMALISE).text
    assert len(normalised) == len(note)
    assert "".join(normalised[origin] for origin in prepared.origins) == prepared.text
    assert (np.diff(prepared.origins) > 0).all()


@given(NOTES, st.data())
def test_a_training_span_survives_the_round_trip(note, data):
    start = data.draw(st.integers(0, len(note) - 1))
    end = data.draw(st.integers(start + 1, len(note)))
    prepared = prepare(note, ALL, [Span(start, end, 1)])
    first, last = np.searchsorted(prepared.origins, [start, end])
    assert prepared.text[first:last] == prepare(note, ONLY_NORMALISE).text[start:end]
    assert prepared.to_original(first, last) == (start, end)


def test_without_gold_a_span_on_a_header_line_is_counted_as_lost():
    spans = [Span(NOTE.index(text), NOTE.index(text) + len(text), 1) for text in ("MEDICINE", "Pt  said")]
    assert count_lost(NOTE, spans, ALL) == 1
    assert count_lost(NOTE, spans, Preparation(filter_lines=False)) == 0
