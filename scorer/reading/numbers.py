"""Single values as people and programs write them."""

import re
from decimal import Decimal
from numbers import Integral, Real

_WHOLE = re.compile(r"\s*([+-]?\d{1,18})(?:\.0*)?\s*")
# As numpy.savetxt writes it. The sign keeps a hexadecimal id such as 12e34 out.
_SCIENTIFIC = re.compile(r"\s*[+-]?\d(?:\.\d{1,30})?[eE][+-][01]?\d\s*")
_DIGITS = re.compile(r"\s*0*([1-9][0-9]*)(?:\.0*)?\s*")
# From here on, spreadsheets show a number in scientific notation, and save what they show.
_ABBREVIATED = 10**11
_EXACT_IN_A_FLOAT = 2**53


def plain(value: object) -> object:
    """The Python value in a tensor or array of one element; anything else as it is."""
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and all(length == 1 for length in shape) and hasattr(value, "item"):
        return value.item()
    return value


def whole_number(value: object) -> int | None:
    """3 for `3`, `"3"`, `3.0` and `"3.0"`; None for fractions, booleans and all else."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        if match := _WHOLE.fullmatch(value):
            return int(match[1])
        number = Decimal(value) if _SCIENTIFIC.fullmatch(value) else None
        return int(number) if number is not None and number == int(number) else None
    value = plain(value)
    if isinstance(value, bool):
        return None
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and float(value).is_integer():
        return int(float(value))
    return None


def row_id(value: object) -> str:
    """What a table's id is matched by: the same whether a spreadsheet wrote `7`, `7.0` or `007`."""
    if isinstance(value, str) and (digits := _DIGITS.fullmatch(value)):
        return digits[1]  # As text, so that an id of any length stays exact.
    number = whole_number(value)
    return str(plain(value)).strip() if number is None else str(number)


def is_rounded(cell: str) -> bool:
    """Whether this is a long id that lost digits in a spreadsheet or a float, such as `1.23457E+18`."""
    if "." not in cell or not _SCIENTIFIC.fullmatch(cell):
        return False
    number = Decimal(cell)
    return number > _EXACT_IN_A_FLOAT or (number >= _ABBREVIATED and int(number.as_tuple().exponent) > 0)
