"""The rules by which a predicted span matches a gold span. Each is one file here, named as `match` names it.

A rule has an `EXPLANATION`, and `matches(gold, predicted)`: how many pairs it finds between the distinct
spans of one note and category. A span is given as its fragments, each a `(start, end)`.
"""

import pkgutil
from importlib import import_module

RULES = {rule.name: import_module(f"{__name__}.{rule.name}") for rule in pkgutil.iter_modules(__path__)}
