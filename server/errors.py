"""Why something was not done. Commands print the message; routes send it with the status."""

from datetime import datetime

from scorer.reading.problems import InputError


class Refusal(InputError):
    status: int


class Expired(Refusal):
    """A form without the CSRF token of the browser's cookie."""

    status = 400


class NotSignedIn(Refusal):
    status = 401


class UnknownToken(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The page that asked for this was out of date."""

    status = 409


class TooLarge(Refusal):
    status = 413


class TooMany(Refusal):
    status = 429

    def __init__(self, message: str, until: datetime | None = None) -> None:
        super().__init__(message)
        self.until = until


class Unavailable(Refusal):
    """The database or the disk failed. The cause is for the operator, not for the public."""

    status = 503
