"""A small synthetic event, and the ways that people use one."""

import html
import io
import os
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
import urllib3
from click.testing import CliRunner
from sqlalchemy import text

from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.table_task import TableTask
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes
from server.cli import main
from server.event.event import Event
from server.store.database import Database
from server.web.app import create_app

TASK = TableTask("triage", "labels", "Triage", {0: "home", 1: "clinic", 2: "ward"}, metric="accuracy")
ROWS = 40
LABELS = [row % 3 for row in range(ROWS)]
PUBLIC, PRIVATE = range(20), range(20, ROWS)
DEADLINE = "2030-03-10 23:59:59 AoE"


def label_pack(path, labels=LABELS, private=(), ignored=(), sites=None, patients=None):
    lines = ["Id,label,Usage,patient_id" + (",group_site" if sites else "")]
    for row, label in enumerate(labels):
        usage = "Ignored" if row in ignored else "Private" if row in private else "Public"
        lines.append(
            f"{row},{label},{usage},{patients[row] if patients else row}"
            + (f",{sites[row]}" if sites else "")
        )
    path.write_bytes(pack_bytes(LabelGold.read(TASK, Source("gold.csv", "\n".join(lines).encode()))))
    return path


def answers(wrong=(), note="", labels=LABELS):
    """A submission that is right but for these rows. The note changes its bytes, not its score."""
    rows = (f"{row},{(label + (row in wrong)) % 3},{note}\n" for row, label in enumerate(labels))
    return ("Id,Predicted,Note\n" + "".join(rows)).encode()


def shown_now(entry):
    """An earlier release's worst group. It left out a small one's score, which followed from the rest."""
    worst, base = entry["worst_group"], entry["metrics"].get("base_score")
    if worst and worst["score"] is None and base:
        return worst | {"score": pytest.approx(2 * entry["score"] - base, abs=2e-4)}
    return worst


def leaderboard(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def postgres_admin(statement):
    database = Database.postgres(os.environ["MEDTASK_TEST_POSTGRES"])
    with database.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(text(statement))
    database.close()


def slow_upload(connection, token, data, until, headers=""):
    """Send all but the end of an upload now, and the rest after that moment. Returns the status."""
    body, kind = urllib3.encode_multipart_formdata({"file": ("answers.csv", data)})
    head = (
        f"POST /api/v1/tasks/triage/submissions HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {token}\r\n"
        f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    )
    connection.sendall(head.encode() + body[:-100])
    time.sleep(max(0, until.timestamp() - time.time()) + 0.2)
    connection.sendall(body[-100:])
    return int(connection.recv(100).split()[1])


def token_on(response):
    return re.search(r'id="token">(\w+)<', response.text)[1]


def _plain(markup):
    spaced = re.sub(r"</?(a|b|bdi|strong)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", spaced)).split())


def words(response):
    return _plain(response.text)


def alert(response):
    return _plain(re.search(r'<(p|div) [^>]*role="alert">(.*?)</\1>', response.text, re.DOTALL)[2])


def notice(response):
    return _plain(re.search(r'role="status">(.*?)</p>', response.text, re.DOTALL)[1])


@dataclass
class OpenForm:
    """A form on a page that stays open, and so can be sent again. Bytes are sent as a file."""

    browser: "Browser"
    action: str
    fields: dict

    def send(self, browser=None, **changes):
        fields = self.fields | changes
        files = {
            name: (io.BytesIO(data), "a.csv") for name, data in fields.items() if isinstance(data, bytes)
        }
        return (browser or self.browser).client.post(self.action, data=fields | files)


def form_on(response, browser, action):
    """The form as a browser would send it, with all that its fields hold but for ticks."""
    pattern = rf'<form [^>]*action="{re.escape(html.escape(action))}"[^>]*>(.*?)</form>'
    inside = re.search(pattern, response.text, re.DOTALL)[1]
    fields = [
        *re.findall(r'<input (?!type="checkbox")[^>]*?name="(\w+)"[^>]* value="([^"]*)"', inside),
        *re.findall(r'<textarea name="(\w+)"[^>]*>([^<]*)', inside),
        *re.findall(r'<select name="(\w+)"(?:(?!</select>).)*?value="([^"]*)" selected', inside, re.DOTALL),
    ]
    return OpenForm(browser, action, {name: html.unescape(value) for name, value in fields})


class Browser:
    """Keeps cookies, and sends forms with their CSRF token."""

    def __init__(self, app, token=None):
        self.client = app.test_client()
        self.get = self.client.get
        if token:
            assert self.post("/sign-in", token=token).status_code == 303

    def post(self, path, **form):
        csrf = re.search(r'name="csrf_token" value="([^"]+)"', self.get("/sign-in").text)[1]
        return self.client.post(path, data={"csrf_token": csrf, **form})

    def form(self, page, action, **typed):
        for opening, inside in re.findall(r"<form ([^>]*)>(.*?)</form>", self.get(page).text, re.DOTALL):
            named = re.search(r'action="([^"]+)"', opening)
            if (named[1] if named else page) == action:
                hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', inside)
                return OpenForm(self, action, {name: html.unescape(value) for name, value in hidden} | typed)
        raise AssertionError(f"{page} has no form for {action}")

    def twin(self, app=None):
        """Another browser with a copy of this one's cookie."""
        twin = Browser(app or self.client.application)
        name = self.client.application.config["SESSION_COOKIE_NAME"]
        twin.client.set_cookie(name, self.client.get_cookie(name).value)
        return twin


class Season:
    def __init__(self, root, folder=None):
        self.root, self.folder = root, folder or root / "event"
        if not folder:
            self.organiser_token = leaderboard("init", self.folder).stdout.split()[-1]
        self.event = Event.open(self.folder)
        self.app = create_app(self.event)
        self.client = self.app.test_client()

    @classmethod
    @contextmanager
    def opened(cls, folder):
        season = cls(folder.parent, folder)
        yield season
        season.event.database.close()

    def run(self, command, *arguments, status=0):
        return leaderboard(*command.split(), self.folder, *arguments, status=status)

    def add_task(self, *options, status=0, **gold):
        """Every row is scored unless the test names a private part."""
        split = gold.get("private") or {"--private_share", "--private_file"}.intersection(options)
        pack = label_pack(self.root / "gold.pack", **gold)
        return self.run(
            "task add", "--gold", pack, *options, *([] if split else ["--no_private"]), status=status
        )

    def team(self, name):
        return self.run("team add", "--", name).stdout.split()[-1]

    def edit(self, old, new):
        """Change the last place in the rules that says `old`."""
        path = self.folder / "event.toml"
        before, found, after = path.read_text("utf-8").rpartition(old)
        assert found
        path.write_text(before + new + after, "utf-8")

    def upload(self, token, data, name="answers.csv", task="triage", **form):
        return self.client.post(
            f"/api/v1/tasks/{task}/submissions",
            data={"file": (io.BytesIO(data), name), **form},
            headers={"Authorization": f"Bearer {token}"},
        )

    def accepted(self, token, data, **form):
        response = self.upload(token, data, **form)
        assert response.status_code == 201, response.text
        return response.json

    def history(self, token, task="triage"):
        headers = {"Authorization": f"Bearer {token}"}
        return self.client.get(f"/api/v1/tasks/{task}/submissions", headers=headers).json

    def board(self, task="triage", **query):
        return self.client.get(f"/api/v1/tasks/{task}/leaderboard", query_string=query).json

    def ranks(self, **query):
        return [(entry["rank"], entry["team"], entry["score"]) for entry in self.board(**query)["entries"]]

    def browser(self, token=None):
        return Browser(self.app, token)

    def publish(self, *options, status=0):
        return self.run("publish", "--task", "triage", *options, status=status)
