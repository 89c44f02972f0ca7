"""Single values as people and programs write them."""

import re
from decimal import Decimal
from numbers import Integral, Real

_WHOLE = re.compile(r"\s*([+-]?\d{1,18})(?:\.0*)?\s*")
# As numpy.savetxt writes it. The sign keeps a hexadecimal id such as 12e34 out.
_SCIENTIFIC = re.compile(r"\s*[+-]?\d(?:\.\d{1,30})?[eE][+-][01]?\d\s*")


def whole_number(value: object) -> int | None:
    """3 for `3`, `"3"`, `3.0` and `"3.0"`; None for fractions, booleans and all else."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        if match := _WHOLE.fullmatch(value):
            return int(match[1])
        number = Decimal(value) if _SCIENTIFIC.fullmatch(value) else None
        return int(number) if number is not None and number == int(number) else None
    if isinstance(value, bool):
        return None
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and float(value).is_integer():
        return int(float(value))
    return None


def row_id(value: object) -> str:
    """What a table's id is matched by: the same whether a spreadsheet wrote `7`, `7.0` or `007`."""
    number = whole_number(value)
    return str(value).strip() if number is None else str(number)
