import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from baselines.tables.rerank import named_candidate
from tests.baselines.helpers import sets
from tests.baselines.labels.helpers import invoke, predict, read_csv, write_table

TEXTS = ["heart valve liver", "liver ulcer nerve", "nerve cortex tumour"]


class Handler(BaseHTTPRequestHandler):
    """Plays its server's script of statuses and answers, then always names the second candidate."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][0]["content"]
        self.server.asked.append((self.path, self.headers["Authorization"], prompt))
        second = [line for line in prompt.splitlines() if line.startswith("- ")][1]
        step = self.server.script.pop(0) if self.server.script else second
        refused = [name for name in self.server.unsupported if name in body]
        if refused:
            status, reply = 400, {"error": {"param": refused[0], "code": "unsupported_parameter"}}
        elif isinstance(step, dict):
            status, reply = 400, {"error": step}
        elif isinstance(step, int):
            status, reply = step, {"error": prompt}
        else:
            content, ending = (step, "stop") if isinstance(step, str) else step
            status, reply = 200, {"choices": [{"message": {"content": content}, "finish_reason": ending}]}
        self.server.body = body
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.wait)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.script, running.unsupported, running.wait = [], [], [], "0"
        running.url = f"http://127.0.0.1:{running.server_port}/v1/"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def rerank(quick_run, server, tmp_path):
    table = write_table(tmp_path / "in.csv", [[text] for text in TEXTS], ("text",))
    assert [row["Predicted"] for row in predict(quick_run, table, tmp_path / "plain.csv")] == ["4", "2", "3"]

    def run(url=server.url, model="tiny", **values):
        values = {"cache": tmp_path / "cache.jsonl", "workers": 1, "candidates": 2, **values}
        options = sets(**{f"prediction__rerank__{key}": value for key, value in values.items()})
        output = tmp_path / "out.csv"
        address = ["--rerank_url", url, "--rerank_model", model]
        result = invoke("predict", quick_run, "--input", table, "--output", output, *address, *options)
        return result.output, None if result.exit_code else [row["Predicted"] for row in read_csv(output)]

    return run


def test_the_model_picks_and_an_answer_without_a_candidate_is_counted(rerank, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for this address")
    monkeypatch.delenv("MEDTASK_RERANK_KEY", raising=False)
    server.script = ["Neoplasms", "It is: Digestive System Diseases."]
    said, labels = rerank()
    assert labels == ["4", "2", "1"]
    assert "1 changed, 1 confirmed, 1 named no candidate" in said
    assert {asked[:2] for asked in server.asked} == {("/v1/chat/completions", None)}


def test_a_passing_fault_is_retried(rerank, server, monkeypatch):
    monkeypatch.setenv("MEDTASK_RERANK_KEY", "secret")
    server.script = [503, 429]
    assert rerank()[1] == ["2", "3", "1"]
    assert [asked[1] for asked in server.asked] == ["Bearer secret"] * 5


def test_a_stopped_job_resumes_from_a_cache_that_holds_no_text(rerank, server, tmp_path):
    server.script = ["heart valve? digestive system diseases", 500, 500]
    said, labels = rerank(retries=0)
    assert labels is None
    assert "answered 500" in said
    cache = tmp_path / "cache.jsonl"
    assert not any(word in said + cache.read_text() for word in ("heart", "liver"))
    cache.write_text(cache.read_text() + '\n["a torn li')
    said, labels = rerank()
    assert labels == ["2", "3", "1"]
    assert "1 from the cache" in said
    assert "3 from the cache" in rerank()[0]
    assert "0 from the cache" in rerank(model="another")[0]


def test_reasoning_is_no_part_of_the_answer(rerank, server):
    server.script = [
        "<think>Digestive system diseases?</think>Cardiovascular diseases",
        "Nervous system diseases, perhaps.</think>\n\nNone of them",
    ]
    assert rerank()[1] == ["4", "2", "1"]


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (("<think>Maybe digestive system diseases, or", "length"), "raise prediction.rerank.max_tokens"),
        (("<think>Maybe digestive system diseases, or", None), "raise prediction.rerank.max_tokens"),
        ((None, "length"), "raise prediction.rerank.max_tokens"),
        ((None, "stop"), "has no content"),
        ((None, "content_filter"), "declined 3 rows"),
        ({"message": "Please try again with higher max_tokens."}, "raise prediction.rerank.max_tokens"),
        ({"message": "max_tokens is too large: 32"}, "lower prediction.rerank.max_characters or max_tokens"),
    ],
)
def test_a_model_that_never_answers_is_an_error(rerank, server, step, advice):
    server.script = [step] * 3
    said, labels = rerank()
    assert labels is None
    assert advice in said


def test_an_answer_that_was_cut_off_changes_nothing_and_is_asked_again(rerank, server):
    server.script = [("Okay, it could be digestive system diseases, but", "length")]
    said, labels = rerank()
    assert labels == ["4", "3", "1"]
    assert "cut off on 1 row" in said
    said, labels = rerank(max_tokens=999)
    assert labels == ["2", "3", "1"]
    assert "2 from the cache" in said


@pytest.mark.parametrize(
    "error",
    [
        {"code": "content_filter", "param": "prompt", "message": "The response was filtered"},
        {"code": "400", "message": "litellm.ContentPolicyViolationError: AzureException"},
    ],
)
def test_a_row_that_a_content_filter_refuses_keeps_its_label_and_is_counted(rerank, server, error):
    server.script = ["Digestive system diseases", error]
    said, labels = rerank()
    assert labels == ["2", "2", "1"]
    assert "content filter declined 1 row" in said
    assert "max_tokens" not in said
    server.script = [error]
    assert rerank()[1] == labels


def test_parameters_that_a_reasoning_model_refuses_are_replaced(rerank, server):
    server.unsupported = ["max_tokens", "temperature"]
    said, labels = rerank(workers=3, max_tokens=500)
    assert labels == ["2", "3", "1"]
    assert said.count("The model refuses") == 2
    assert (server.body["max_completion_tokens"], "temperature" in server.body) == (500, False)


def test_a_short_wait_is_announced_and_a_long_one_ends_the_command(rerank, server):
    server.script, server.wait = [429], "1"
    assert "waiting 1 s" in rerank()[0]
    server.script, server.wait = [429], "3600"
    said, labels = rerank(model="another")
    assert labels is None
    assert "asks to wait 3,600 seconds. Answers so far are kept" in said


def test_a_redirect_is_not_followed(rerank, server):
    server.script = [307] * 3
    assert "redirects are not followed" in rerank()[0]
    assert {asked[0] for asked in server.asked} == {"/v1/chat/completions"}


def test_nothing_is_sent_without_a_whole_address_and_a_usable_cache(rerank, server, tmp_path):
    assert "neither has a default" in rerank(url="")[0]
    assert "plain address" in rerank(url=server.url.removeprefix("http://"))[0]
    before = (tmp_path / "in.csv").read_text()
    assert "not a re-ranking cache" in rerank(cache=tmp_path / "in.csv")[0]
    assert (tmp_path / "in.csv").read_text() == before
    assert not server.asked


@pytest.mark.parametrize(
    ("answer", "place"),
    [
        ("**surgery**", 0),
        ("Vascular surgery.", 1),
        ("Vascular surgery, or else surgery", None),
        ("neurosurgery", None),
        ("التصنيف: امراضُ الدم", 2),
        ("", None),
    ],
)
def test_which_candidate_an_answer_names(answer, place):
    assert named_candidate(answer, ["Surgery", "Vascular surgery", "أمراض الدم"]) == place
