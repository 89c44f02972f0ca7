"""The tables and figures of an overview paper, for each phase. The analysis itself is the scorer's."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from jinja2 import Environment
from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.core.counts import Counts
from scorer.reading.files import Source
from scorer.results.overview.runs import SystemRun
from scorer.results.overview.writing import write_overview
from server import times
from server.boards.entries import entry_ids
from server.boards.feedback import FED_BACK, ranks_on_feedback
from server.boards.visibility import View, view_of
from server.errors import NotFound
from server.event.event import Event
from server.event.rules import Phase
from server.exports.tables import best_run_note
from server.gold.rescoring import ANY_SIZE
from server.gold.versions import FINAL, PUBLIC, LoadedGold, loaded_gold
from server.store.models import APPROVED, Scoring, Submission, Team, Upload

_INDEX = Environment(autoescape=True).from_string("""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Overview · {{ title }}</title>
<style>body { font: 1rem/1.6 system-ui, sans-serif; margin: 2rem; }</style>
<h1>{{ title }}</h1>
<ul>
{% for key, name in phases.items() %}<li><a href="{{ key }}/index.html">{{ name }}</a></li>{% endfor %}
</ul>
</html>
""")


def overview_export(event: Event, phases: Iterable[Phase]) -> Iterator[tuple[str, bytes]]:
    """A folder for each of these phases that has a ranked team, and a page that lists them."""
    rules, titles = event.rules, {}
    for phase in phases:
        with event.database.read() as session:
            view = view_of(session, rules, phase, organiser=True)
            loaded = loaded_gold(event, view.version)
            runs = _runs(session, view, loaded)
            fed_back = ranks_on_feedback(session, view, view.published_at or times.now())
        if not any(run.ranked for run in runs):
            continue
        title = titles[phase.key] = f"{rules.task(phase.task).title}: {phase.title}"
        with tempfile.TemporaryDirectory() as name:
            write_overview(
                loaded.gold,
                runs,
                name,
                title=title,
                note=f"{best_run_note(view)} {FED_BACK if fed_back else ''}".strip(),
                rows=loaded.rows(FINAL),
                public_rows=loaded.rows(PUBLIC) if view.version.private_items else None,
                decimals=rules.decimals,
            )
            for path in sorted(filter(Path.is_file, Path(name).rglob("*"))):
                yield f"{phase.key}/{path.relative_to(name).as_posix()}", path.read_bytes()
    if not titles:
        raise NotFound("No team has a scored upload yet, so there is nothing to give an overview of.")
    yield "index.html", _INDEX.render(title=rules.title, phases=titles).encode()


def _runs(session: Session, view: View, loaded: LoadedGold) -> list[SystemRun]:
    """Every scored upload of the teams that are on the board, in the order by which it breaks ties."""
    final, public = (set(entry_ids(session, view, part).values()) for part in (FINAL, PUBLIC))
    query = (
        select(Submission, Scoring.counts)
        .where(Submission.phase == view.phase.key, Team.id == Submission.team_id, Team.status == APPROVED)
        .where(Scoring.submission_id == Submission.id, Scoring.version_id == view.version.id)
        .order_by(Submission.received_at, Submission.id)
    )
    scored = [(each, counts) for each, counts in session.execute(query) if counts]
    baselines = Counter((each.team_id, each.system) for each, _ in scored if each.baseline)

    def name(run: Submission) -> str:
        """A baseline is named as on the board, unless that would give two of them one name."""
        if run.baseline and baselines[run.team_id, run.system] == 1:
            return run.system
        return f"{run.system} (entry {run.id})" if run.system else f"Entry {run.id}"

    return [
        SystemRun(
            name(each),
            Counts.from_bytes(counts, loaded.gold.columns),
            _predictions(session, each, loaded) if each.id in final else None,
            team=each.team.name,
            description=_description(each),
            links=tuple(filter(None, [each.paper_url, each.code_url])),
            ranked=each.id in final,
            baseline=each.baseline,
            public=each.id in public,
        )
        for each, counts in scored
    ]


def _predictions(session: Session, submission: Submission, loaded: LoadedGold) -> object:
    data = session.scalars(select(Upload.data).filter_by(submission_id=submission.id)).one()
    return loaded.gold.inputs.read(Source(submission.file_name, data), ANY_SIZE)


def _description(submission: Submission) -> str:
    said = {True: "Uses outside data.", False: "Uses no outside data.", None: ""}[submission.outside_data]
    return f"{submission.description}\n\n{said}".strip()
