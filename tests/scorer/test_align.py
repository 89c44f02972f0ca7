"""`scorer align`. Every note is synthetic, and "Zyxorin" stands for text that no message may hold."""

import csv
import gzip
import io
import json
import random
import re

import pytest
from nltk import edit_distance

from scorer import InputError, align, evaluate
from scorer.kinds.spans.aligning import copies
from scorer.kinds.spans.aligning.quotes import _within_slips

DRUG, PROBLEM = 5, 3
NOTE = "Aspirin was started for chest pain.\nThe pain eased, and Zyxorin was stopped."
SPANS = [(0, 7, DRUG), (24, 34, PROBLEM)]
QUOTES = [{"text": "Aspirin", "label": "Drug related"}, {"text": "chest pain", "label": 3}]
LISTED = json.dumps(QUOTES)


def tagged(drug=("<5>", "</5>"), problem=("<3>", "</3>")):
    return NOTE.replace("Aspirin", "Aspirin".join(drug)).replace("chest pain", "chest pain".join(problem))


def placed(note, answer, **options):
    result = align({"n1": note}, {"n1": answer}, **options)
    return [tuple(span.values()) for span in result.predictions[0]["predictions"]], result


def marked(note, answer, **options):
    """The note with brackets around each span that was placed."""
    pieces = list(note)
    for start, end, _ in placed(note, answer, **options)[0]:
        pieces[start] = "⟦" + pieces[start]
        pieces[end - 1] += "⟧"
    return "".join(pieces)


def bare(expected):
    return re.sub("[⟦⟧]", "", expected)


def quoting(*texts):
    return [{"text": text, "label": PROBLEM} for text in texts]


@pytest.mark.parametrize(
    "answer",
    [
        QUOTES,
        LISTED,
        LISTED.replace(" ", "\xa0"),
        f"Sure! Here they are [2 in all]:\n```json\n{json.dumps(QUOTES, indent=2)}\n```\nAnything else?",
        f'<think>Perhaps [{{"text": "pain", "label": 3}}]</think>{LISTED}',
        f"<answer>{LISTED}</answer>",
        "\n".join(map(json.dumps, QUOTES)),
        json.dumps({"reasoning": "Zyxorin", "spans": QUOTES}),
        json.dumps({"text": NOTE, "entities": QUOTES}),
        '{"Drug related": ["Aspirin"], "Deferment": [], "defining_problem": "chest pain"}',
        '[{"Quote": "Aspirin", "type": "DrugRelated", "start": 9}, {"text": "chest pain", "category": "3"}]',
        tagged(),
        tagged(("<Drug related>", "</drug_related>"), ("<Category_3>", "</Category_3>")),
        tagged(('<span id="1" label="Drug related">', "</span>"), ("<e type=3>", "</e>")),
        tagged(('<drug-related type="oral">', "</drug-related>"), ("<e label=“Defining problem”>", "</e>")),
        f"Aspirin is a drug. The note:\n```xml\n<note>{tagged()}</note>\n```",
        f"A draft: <3>Aspirin</3></think>\n{tagged()}",
        f"{NOTE}\n\nAnd with tags:\n{tagged()}",
        json.dumps({"tagged": tagged()}),
    ],
)
def test_layouts_of_an_answer(answer):
    spans, result = placed(NOTE, answer)
    assert (spans, result.warnings) == (SPANS, [])
    assert (result.counts["given"], result.counts["placed"], result.counts["with_slips"]) == (2, 2, 0)


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ("Has ⟦chest\n  pain⟧ today.", "HAS<3> Chest pain </3>today ."),
        ("Has ⟦asthma⟧ and ⟦angina⟧ now.", "Has <3>sthma</3> and <3>angian</3> now."),
        ("Took a ⟦pill⟧ last night.", "Took a <3>pil</3> last night."),
        ("Takes ⟦5⟧mg of it.", "Takes <3>5</3> mg of it."),
        ("Has ⟦Crohn's⟧ - ⟦Ménière⟧, ⟦Fußweh⟧.", "Has <3>Crohn’s</3> – <3>Meniere</3>, <3>FUSSWEH</3>."),
        ("\ufeff😀 ⟦BP <90 & HR >120⟧ today", "😀 <3>BP &lt;90 &amp; HR &gt;120</3> today"),
        ("⟦BP <90⟧ if a<b and c>d, ⟦R&amp;D⟧", "<3>BP <90</3> if a<b and c>d, <3>R&D</3>"),
        ("<b>Seen</b> by <Name> for ⟦gout⟧", "<b>Seen</b> by <Name> for <3>gout</3>"),
        ("On ⟦[**2101-3-4**]⟧, [ ] ⟦gout⟧ []", "On <3>[**2101-3-4**]</3>, [ ] <3>gout</3> []"),
        ('Form ["a", "b"] shows ⟦gout⟧', 'Form ["a", "b"] shows <3>gout</3>'),
        ("Has ⟦⟦lung⟧ cancer⟧ now", "Has <e label=3><e label=1>lung</e> cancer</e> now"),
        ("Has ⟦severe ⟦chest⟧ pain⟧ now", "Has <1>severe <3>chest</1> pain</3> now"),
        ("Has ⟦gout⟧ in one toe", "Has <3>**gout**</3> in one toe"),
        ("يعاني من ⟦أَلَمٌ⟧ و⟦السكـري⟧ منذ ٣ أيام", "يعاني من <3>الم</3> و<3>السكرى</3> منذ 3 ايام"),
    ],
)
def test_tags_in_a_changed_copy(expected, answer):
    assert marked(bare(expected), answer) == expected
    assert placed(bare(expected), answer)[1].warnings == []


LINES = [
    "She came to the clinic on foot this morning.",
    "The pain was in her left knee at first, for a week.",
    "The pain was in her back later, and did not ease.",
    "She went home by taxi in the evening.",
]


@pytest.mark.parametrize("kept", [1, 2])
def test_a_dropped_line_that_begins_as_its_neighbour_does(kept):
    note = "\n".join(LINES)
    spans, result = placed(note, "\n".join([LINES[0], LINES[kept].replace("pain", "<3>pain</3>"), LINES[3]]))
    start = note.index(LINES[kept]) + 4
    assert (spans, result.counts["partial_copies"]) == ([(start, start + 4, PROBLEM)], 1)


def test_tags_in_invented_text_are_counted_and_not_placed():
    copy = [
        LINES[0].replace("foot", "<3>foot</3>"),
        "Maybe a <3>knee</3> scan, or <3>pain</3> relief?",
        LINES[3],
    ]
    spans, result = placed("\n".join(LINES), "\n".join(copy))
    assert spans == [(26, 30, PROBLEM)]
    assert result.unplaced == [("n1", 2, "not_found"), ("n1", 3, "not_found")]


def test_a_copy_that_is_cut_off_or_has_an_unclosed_tag():
    spans, result = placed(
        "\n".join(LINES), "She came to the <1>clinic on <3>foot</3> this morning. The <3>pa"
    )
    assert spans == [(26, 30, PROBLEM)]
    assert (result.counts["unpaired_tag_answers"], result.counts["partial_copies"]) == (1, 1)
    assert len(result.warnings) == 2


@pytest.mark.parametrize(
    ("expected", "quotes"),
    [
        ("Has ⟦chest\n pain⟧ and ⟦Crohn's⟧.", ["CHEST PAIN", "crohn’s"]),
        ("Has ⟦asthma⟧, ⟦angina⟧, ⟦eczema⟧.", ["asthmaa", "angian", "exzema"]),
        ("Has ⟦gout⟧, and ⟦acne⟧; rests", ['"gout"', "acne."]),
        ("Painful, then ⟦pain⟧", ["pain"]),
        ("Was 2.5 mg, is ⟦5 mg⟧", ["5 mg"]),
        ("As planned, ⟦AS⟧ was seen as mild", ["AS"]),
        ("No pain. ⟦Fell⟧, then ⟦pain⟧ and ⟦pain⟧, ⟦rest⟧, no pain.", ["Fell", "pain", "pain", "rest"]),
        ("⟦chest pain⟧, then ⟦pain⟧", ["chest pain", "pain"]),
        ("⟦chest ⟦pain⟧⟧, ⟦rest⟧, pain", ["chest pain", "pain", "rest"]),
        ("⟦pain⟧, ⟦pain⟧, ⟦rest⟧", ["rest", "pain", "pain"]),
        ("لديه ⟦الضغط⟧ و⟦السكري⟧", ["الضغط", "السكري"]),
        ("患者有⟦糖尿病⟧和⟦高血压⟧。", ["糖尿病", "高血压"]),
    ],
)
def test_where_quotes_go(expected, quotes):
    assert marked(bare(expected), quoting(*quotes)) == expected


@pytest.mark.parametrize(
    ("note", "quote"),
    [
        ("Has severe hypertension.", "severe hypotension"),
        ("Has hypertension.", "tension"),
        ("Takes atenolol 10 mg daily.", "atenolol 20 mg daily"),
        ("Has hepatitis B.", "hepatitis C"),
        ("Has type II diabetes.", "type I diabetes"),
        ("Has a rash.", "cash"),
        ("Has dysphagia and dysphasia.", "dysphatia"),
        ("Has a rash.", " "),
    ],
)
def test_a_quote_is_not_placed_by_a_guess(note, quote):
    spans, result = placed(note, quoting(quote))
    assert (spans, result.unplaced) == ([], [("n1", 1, "not_found")])


def test_repeats():
    expected = "⟦Pain⟧, ⟦chest pain⟧ and ⟦pain⟧."
    assert marked(bare(expected), quoting("Pain", "chest pain"), repeats="all") == expected
    spans, result = placed("pain, pain", quoting("pain", "pain", "pain"))
    assert (spans, result.unplaced) == ([(0, 4, PROBLEM), (6, 10, PROBLEM)], [("n1", 3, "duplicate")])
    assert "repeats the text of 2 quotes: each took the next free place" in str(result)


def test_every_span_is_placed_or_counted_and_no_text_is_shown():
    entries = [
        *quoting("Zyxorin overdose"),
        {"text": "Zyxorin", "label": "Zyxorin"},
        {"Zyxorin": 1},
        {"text": "Zyxorin"},
    ]
    answers = {
        "n1": json.dumps([*entries, *QUOTES])[:-10],
        "n2": "I cannot help with Zyxorin.",
        "n3": NOTE.replace("Zyxorin", "@@Zyxorin##"),
        "n4": "- [ ] Zyxorin",
        "n5": "There are none:\n[]",
        "n6": NOTE.upper(),
        "n7": NOTE.replace("Zyxorin", "<Zyxorin>Zyxorin</Zyxorin>"),
        "n8": None,
    }
    result = align({f"n{number}": NOTE for number in range(1, 10)}, answers)
    assert {name: count for name, count in result.counts.items() if count} == {
        "given": 6,
        "placed": 1,
        "not_found": 1,
        "unknown_label": 3,
        "malformed": 1,
        "empty_answers": 2,
        "unreadable_answers": 4,
        "broken_json_answers": 1,
        "missing_answers": 1,
    }
    said = "\n".join([str(result), repr(result), repr(result.unplaced), *result.warnings])
    assert "zyx" not in said.lower()
    assert "(n1 span 2, n1 span 4, n7 span 1)" in said


@pytest.mark.parametrize(
    ("settings", "answer", "category"),
    [
        ('labels = {4 = "Disease"}', '["gout"]', 4),
        ('labels = {4 = "Disease", 6 = "Gene"}\ntyped = false', "Has <entity>gout</entity> now", 4),
        ('labels = {1 = "250.0", 2 = "274.9"}', "Has <e label='274.9'>gout</e> now", "274.9"),
        ('labels = {1 = "مرض مزمن", 2 = "دواء"}', "Has <مرض_مزمن>gout</مرض_مزمن> now", 1),
    ],
)
def test_other_tasks(write, scorer, settings, answer, category):
    task = write("task.toml", f'name = "own"\nkind = "spans"\nmetric = "micro_f1"\n{settings}')
    folder, run = write("notes/n1.txt", "Has gout now").parent, task.with_name("run.json")
    options = ["--task", task, "--input", folder]
    scorer("align", *options, "--answers", write("answers.json", {"n1": answer}), "--output", run)
    (record,) = json.loads(run.read_text())
    assert record["predictions"] == [{"start_offset": 4, "end_offset": 8, "category": category}]
    assert "0 warnings" in scorer("validate", *options, "--predictions", run).output


ANSWERS = {
    "1_10_1": "<5>Aspirin</5> was started.\n<5>Zyxorin stopped</5> for <3>chest pain</3> on [**2101-3-4**].",
    "2_20_2.txt": json.dumps({"1": ["admitted to the ward"], "7": ["CT scan showed a mas"]}, indent=1),
}
RECORDS = [{"id": name, "model": "any", "answer": answer} for name, answer in ANSWERS.items()]


def table(delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("ID", "Answer"), *ANSWERS.items()])
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ANSWERS),
        json.dumps(RECORDS),
        "\n".join(map(json.dumps, RECORDS)),
        gzip.compress(json.dumps(RECORDS).encode()),
        table(","),
        table("\t"),
    ],
    ids=["object", "list", "lines", "gzip", "csv", "tsv"],
)
def test_the_command_writes_what_evaluate_scores(notes, scorer, content):
    run, answers = notes.root / "run.json", notes.write("answers", content)
    result = scorer("align", "--input", notes.root / "raw_text", "--answers", answers, "--output", run)
    assert result.output.startswith("Placed 5 of 5 spans in 2 answers, 1 of them despite a slip.")
    assert evaluate(notes.load(), run).score == 1
    assert align(notes.root / "raw_text", answers).predictions == json.loads(run.read_text())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (RECORDS + RECORDS[:1], [], "record 3: a second answer for 1_10_1"),
        ([*RECORDS, {"id": "Zyxorin", "answer": "[]"}], [], "record 3: no such document"),
        ([{"id": "1_10_1", "Zyxorin": "[]"}], [], "record 1: expected an object with the keys id and answer"),
        ("id,reply\n1_10_1,[]\n", [], "no answer column"),
        ({"1_10_1": "Zyxorin is a drug."}, [], "no answer can be read"),
        ([], [], "no answers"),
        (RECORDS, ["--task", "abstracts"], "only spans have offsets"),
    ],
)
def test_refusals(notes, scorer, content, options, message):
    run = notes.root / "run.json"
    given = ["--input", notes.root / "raw_text", "--answers", notes.write("answers", content), *options]
    output = scorer("align", *given, "--output", run, status=1).output
    assert message in output
    assert "Zyxorin" not in output
    assert not run.exists()


def test_a_json_file_is_not_taken_for_a_table(notes):
    with pytest.raises(InputError, match="line 1, column 1: not valid JSON"):
        align(notes.root / "raw_text", notes.write("answers.json", f"```json\n{json.dumps(RECORDS)}\n```"))


def test_the_output_cannot_replace_the_answers(notes, scorer):
    answers = notes.write("answers.json", ANSWERS)
    scorer("align", "--input", notes.root / "raw_text", "--answers", answers, "--output", answers, status=2)
    assert json.loads(answers.read_text()) == ANSWERS


@pytest.mark.parametrize(
    "arguments", [(NOTE, {"n1": "[]"}), ({"n1": NOTE}, LISTED), ({"n1": NOTE}, [LISTED])]
)
def test_text_in_place_of_a_path_is_not_quoted(arguments):
    with pytest.raises(InputError, match="expected a path, or a mapping") as error:
        align(*arguments)
    assert "Aspirin" not in str(error.value)


def test_slips_are_counted_as_nltk_counts_them():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("abcdefgh", k=8))
        note = list(text)
        at = rng.randrange(7)
        note[at : at + 2] = rng.choice([note[at : at + 2][::-1], rng.choices("xyz", k=rng.randrange(5))])
        note = "".join(note)
        least = min((slips for slips, end in _within_slips(text, note, 0, 3) if end == len(note)), default=4)
        assert least == edit_distance(text, note, transpositions=True)


@pytest.mark.parametrize("distinct", [1, 2_000])
def test_a_long_note_gives_difflib_only_small_pieces(monkeypatch, distinct):
    lengths, matcher = [], copies.SequenceMatcher

    def watched(junk, one, other, **options):
        lengths.append(len(one) * len(other))
        return matcher(junk, one, other, **options)

    monkeypatch.setattr(copies, "SequenceMatcher", watched)
    lines = [f"On day {day % distinct:04} the patient had nausea, and then slept.\n" for day in range(2_000)]
    note = "".join(lines)
    spans, _ = placed(note, "Here it is: " + note.replace("nausea", "<3>nasuea</3>"))
    assert spans == [(*match.span(), PROBLEM) for match in re.finditer("nausea", note)]
    assert len(note) > 100_000 > sum(lengths) > 0
