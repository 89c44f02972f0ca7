"""Teams, organisers and their tokens. The database holds only a token's hash."""

import hashlib
import re
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.reading.problems import InputError
from server import text, times
from server.errors import Forbidden, NotFound
from server.event import audit
from server.event.event import Event
from server.store.models import APPROVED, PENDING, Organiser, Team, Terms
from server.teams.throttle import Throttle

# The first group stands in for an account's name. After it come 128 random bits.
_TOKEN = re.compile(r"((?:team|organiser)_[0-9a-f]{8})[0-9a-f]{32}")


def sha256(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()


def _hash_of(token: str) -> str:
    # Twice, as the hashes in existing events are.
    return sha256(sha256(token.strip()))


def token_from(kind: type[Team | Organiser], secret: str) -> str:
    return ("team_" if kind is Team else "organiser_") + secret[:40]


def issue_token(account: Team | Organiser, secret: str | None = None) -> str:
    """The earlier token, and every sign-in made with it, stops working."""
    token = token_from(type(account), secret or secrets.token_hex(20))
    account.token_hash = _hash_of(token)
    return token


def identify(session: Session, token: str) -> Team | Organiser | None:
    return account_with(session, _hash_of(token))


def account_with(session: Session, token_hash: str) -> Team | Organiser | None:
    team = session.scalar(select(Team).filter_by(token_hash=token_hash))
    return team or session.scalar(select(Organiser).filter_by(token_hash=token_hash))


def team_by_id(session: Session, team_id: int) -> Team:
    if not (team := session.get(Team, team_id)):
        raise NotFound("No such team.")
    return team


def find_team(session: Session, name: str) -> Team:
    if not (team := session.scalar(select(Team).filter_by(name_key=text.name_key(name)))):
        raise NotFound("No team has that name; see `leaderboard team list`.")
    return team


def all_teams(session: Session) -> list[Team]:
    return list(session.scalars(select(Team).order_by(Team.id)))


def add_team(event: Event, actor: str, name: str, contact: str = "", affiliation: str = "") -> str:
    with event.database.write() as session:
        team = _new_team(session, name, contact, affiliation, APPROVED)
        token = issue_token(team)
        session.add(team)
        audit.record(session, actor, "add team", team.name)
    return token


def register(
    event: Event,
    name: str,
    contact: str,
    affiliation: str,
    accepted: str,
    address: str,
    secret: str | None = None,
) -> str:
    """`accepted` is the digest of the terms that the team was shown and agreed to."""
    rules = event.rules
    terms = rules.text(rules.terms)
    if rules.registration == "closed":
        raise Forbidden("Registration is closed.")
    if not accepted:
        raise InputError("Accept the data-use terms to register.")
    if accepted != sha256(terms):
        raise InputError("The terms changed while you were reading; please read and accept them again.")
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", text.line(contact, "e-mail address")):
        raise InputError("Give an e-mail address at which the organisers can reach the team.")
    throttle = Throttle("registrations", address, rules.throttles.registrations)
    with event.database.write(changes_boards=False) as session:
        throttle.check(session)
        team = _new_team(
            session, name, contact, affiliation, APPROVED if rules.registration == "open" else PENDING
        )
        throttle.count(session)
        team.terms_digest = session.merge(Terms(digest=accepted, text=terms)).digest
        session.flush()
        token = issue_token(team, secret)
        session.add(team)
        audit.record(session, f"team {team.name}", "register", f"accepted the terms {accepted[:12]}")
    return token


def authenticate(event: Event, token: str, address: str) -> Team | Organiser | None:
    """Whose token this is. An address's guesses count only against the tokens that begin as they do.

    So trying out the rest of a token whose start was seen is slow, and no neighbour is locked out.
    """
    if not (whole := _TOKEN.fullmatch(token.strip())):
        return None
    limit = event.rules.throttles.failed_sign_ins
    guesses = Throttle("wrong tokens that begin like this one", sha256(address + whole[1]), limit)
    with event.database.read() as session:
        guesses.check(session)
        account = identify(session, token)
    if account is None:
        with event.database.write(changes_boards=False) as session:
            guesses.count(session)
    return account


def organiser_token(event: Event, actor: str, name: str) -> str:
    """Add an organiser, or give one a new token."""
    name = _checked_name(name)
    with event.database.write() as session:
        organiser = session.scalar(select(Organiser).filter_by(name=name)) or Organiser(name=name)
        token = issue_token(organiser)
        session.add(organiser)
        audit.record(session, actor, "issue organiser token", name)
    return token


def remove_organiser(event: Event, actor: str, name: str) -> None:
    with event.database.write() as session:
        organisers = {organiser.name: organiser for organiser in session.scalars(select(Organiser))}
        if (name := _checked_name(name)) not in organisers:
            raise NotFound(f"No such organiser. This event has: {', '.join(organisers) or 'none'}.")
        session.delete(organisers[name])
        audit.record(session, actor, "remove organiser", name)


def _checked_name(name: str) -> str:
    name = text.line(name, "name", text.MAX_NAME)
    if not text.name_key(name):
        raise InputError("The name is empty.")
    return name


def give_name(session: Session, team: Team, name: str) -> None:
    name = _checked_name(name)
    if session.scalar(select(Team).filter_by(name_key=text.name_key(name))) not in (None, team):
        raise InputError("A team of that name already exists; choose another.")
    team.name, team.name_key = name, text.name_key(name)


def _new_team(session: Session, name: str, contact: str, affiliation: str, status: str) -> Team:
    team = Team(
        contact=text.line(contact, "e-mail address"),
        affiliation=text.line(affiliation, "affiliation"),
        status=status,
        registered_at=times.now(),
    )
    give_name(session, team, name)
    return team
