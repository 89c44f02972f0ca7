"""No refusal of any kind loses what was typed."""

import html
import re
from pathlib import Path

import pytest

from server.errors import Unavailable
from server.event.event import Event
from server.web import app, forms
from server.web.typed import TEXT_FIELDS
from tests.server.kit import DEADLINE, Season, alert, answers, form_on

WORDS = 'نظام <b>"kept"</b> & more'
# By address: whose form it is, its page, and what is typed.
FORMS = {
    "/entries/1/describe": ("team", "/entries/1", {"description": WORDS, "code_url": "https://x.example/"}),
    "/team/triage/main": ("team", "/team/triage/main", {"system": WORDS, "file": answers([1]) * 400}),
    "/organiser/announcements": ("chair", "/organiser", {"announcement": WORDS}),
    "/organiser/teams/1/disqualify": ("chair", "/organiser/teams/1", {"reason": WORDS}),
    "/organiser/teams/1/rename": ("chair", "/organiser/teams/1", {"name": WORDS}),
    "/organiser/teams/1/grant": ("chair", "/organiser/teams/1", {"uploads": "77", "closes": WORDS}),
    "/organiser/files": ("chair", "/organiser/files", {"name": WORDS, "file": b"0" * 100_000}),
}
TEMPLATES = Path(app.__file__).parent / "templates"


def prepared(season):
    season.add_task("--closes", DEADLINE)
    season.edit("max_upload_mb = 50", "max_upload_mb = 1")
    season.tokens = {"team": season.team("A"), "chair": season.organiser_token}
    season.accepted(season.tokens["team"], answers())
    return season


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    """For the tests in which no form takes effect."""
    season = prepared(Season(tmp_path_factory.mktemp("typed")))
    yield season
    season.event.database.close()


def opened(season, action):
    role, page, typed = FORMS[action]
    return season.browser(season.tokens[role]).form(page, action, **typed)


def assert_filled_in(response, form):
    typed = {name: value for name, value in FORMS[form.action][2].items() if name != "file"}
    assert typed.items() <= form_on(response, form.browser, form.action).fields.items()


def to_copy(response):
    return [*map(html.unescape, re.findall(r"readonly>([^<]*)</textarea>", response.text))]


@pytest.mark.parametrize("action", FORMS)
@pytest.mark.parametrize("ended", ["signed out", "no cookie", "the other role"])
def test_signing_in_again_brings_the_text_back_and_does_nothing_more(unchanged, action, ended):
    season, form, role = unchanged, opened(unchanged, action), FORMS[action][0]
    browser, revision = form.browser, season.event.database.revision()
    if ended == "no cookie":
        browser.client.delete_cookie(season.app.config["SESSION_COOKIE_NAME"])
    elif ended == "signed out":
        browser.post("/sign-out")
    else:
        browser.post("/sign-in", token=season.tokens["chair" if role == "team" else "team"])
    refused = form.send()
    assert refused.status_code == (403 if ended == "the other role" else 401) and WORDS in to_copy(refused)
    sign_in = form_on(refused, browser, f"/sign-in?next={action}")
    mistyped = sign_in.send(token="mistyped-token")
    assert WORDS in to_copy(mistyped) and "mistyped-token" not in mistyped.text
    signed_in = sign_in.send(token=season.tokens[role])
    assert (signed_in.status_code, signed_in.location) == (307, action)
    back = browser.client.post(action, data=sign_in.fields | {"token": season.tokens[role]})
    assert_filled_in(back, form)
    assert "not been sent yet" in alert(back) and season.tokens[role] not in back.text
    assert season.event.database.revision() == revision


@pytest.mark.parametrize("action", FORMS)
def test_a_form_with_an_old_csrf_token_comes_back_filled_in(unchanged, action):
    form, revision = opened(unchanged, action), unchanged.event.database.revision()
    refused = form.send(csrf_token="old")
    assert refused.status_code == 400 and unchanged.event.database.revision() == revision
    assert_filled_in(refused, form)


@pytest.mark.parametrize("action", FORMS)
@pytest.mark.parametrize(("fault", "status"), [(Unavailable("Down"), 503), (KeyError(), 500)])
def test_a_fault_of_the_server_keeps_the_text(unchanged, monkeypatch, action, fault, status):
    def fail(*_):
        raise fault

    form = opened(unchanged, action)
    monkeypatch.setattr(forms, "once", fail)
    refused = form.send()
    assert refused.status_code == status and WORDS in to_copy(refused)
    assert_filled_in(form_on(refused, form.browser, action).send(), form)


def test_the_text_is_kept_even_if_no_page_can_be_drawn(unchanged, monkeypatch):
    def rules(_):
        raise Unavailable("Down")

    form = opened(unchanged, "/team/triage/main")
    monkeypatch.setattr(Event, "rules", property(rules))
    refused = form.send()
    assert (refused.status_code, refused.mimetype, WORDS in refused.text) == (503, "text/plain", True)


def test_too_large_a_file_or_text_keeps_the_text(unchanged):
    form = opened(unchanged, "/team/triage/main")
    refused = form.send(file=b"0" * 2_000_000)
    assert refused.status_code == 413
    assert_filled_in(refused, form)
    # One is over the limit of a form, and the other over that of a field beside a file.
    for action, long in [("/entries/1/describe", "كلمة " * 10_000), ("/team/triage/main", "word " * 120_000)]:
        form = opened(unchanged, action)
        refused = form.send(description=long)
        assert (refused.status_code, "kB of text" in alert(refused)) == (413, True)
        assert form_on(refused, form.browser, action).fields["description"] == long


@pytest.mark.parametrize(
    "action", ["/entries/1/describe", "/team/triage/main", "/organiser/teams/1/disqualify"]
)
def test_text_whose_form_is_gone_is_shown_to_copy(sqlite_season, action):
    form = opened(prepared(sqlite_season), action)
    sqlite_season.run("team disqualify", "A")
    assert WORDS in to_copy(form.send(csrf_token="old"))


def test_a_registration_keeps_its_text_when_throttled_or_closed(sqlite_season):
    season, browser = sqlite_season, sqlite_season.browser()
    season.edit("max_upload_mb = 50", "[throttles]\nregistrations = 1")
    terms = re.search(r'name="terms" value="(\w+)"', browser.get("/register").text)[1]
    form = browser.form("/register", "/register", contact="a@example.org", terms=terms)
    form.send(name="First")
    throttled = form.send(name="Second")
    assert (throttled.status_code, 'value="Second"' in throttled.text) == (429, True)
    season.edit('registration = "approved"', 'registration = "closed"')
    assert to_copy(form.send(name="Second")) == ["a@example.org", "Second"]


@pytest.mark.parametrize("action", FORMS)
def test_a_forms_address_leads_to_its_page(unchanged, action):
    response = opened(unchanged, action).browser.get(action, follow_redirects=True)
    assert (response.status_code, response.request.path) == (200, FORMS[action][1])


@pytest.mark.parametrize("action", ["/register", "/sign-in", "/organiser/announcements"])
@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
def test_another_sites_form_is_not_shown_and_sets_no_cookie(unchanged, action, headers):
    sent = {"data": {"name": "planted", "announcement": "planted"}, "headers": headers}
    response = unchanged.browser().client.post(action, **sent)
    assert response.status_code == 400
    assert "planted" not in response.text and "Set-Cookie" not in response.headers


def test_text_is_kept_over_plain_http_without_a_cookie_or_behind_a_proxy(unchanged):
    form = opened(unchanged, "/organiser/announcements")
    form.browser.client.environ_base["HTTP_ORIGIN"] = "http://proxy.example"
    assert_filled_in(form.send(csrf_token="old"), form)
    stranger = unchanged.browser()
    stranger.client.environ_base["HTTP_ORIGIN"] = "http://localhost"
    assert WORDS in to_copy(form.send(stranger))


def test_every_text_field_is_known_and_comes_before_its_forms_file():
    named, after_a_file = set(), []
    for path in TEMPLATES.rglob("*.html"):
        # A form that is sent with GET keeps its fields in the address.
        source = re.sub(
            r'<form (?![^>]*method="post").*?</form>', "", path.read_text("utf-8"), flags=re.DOTALL
        )
        for tag in re.findall(r"<(?:input|textarea)\b[^>]*", source):
            if not re.search(r'type="(hidden|checkbox|radio|file|password|search)"', tag):
                named.update(re.findall(r'name="(\w+)"', tag))
        after_a_file += re.findall(r'type="file"(.*?)</form>', source, re.DOTALL)
    assert named == set(TEXT_FIELDS)
    assert len(after_a_file) == 2 and not re.search(
        r"<(input|textarea|select)|_field\(", "".join(after_a_file)
    )
