"""The rules by which a predicted span matches a gold span. Each is one file here, named as `match` names it.

A rule has an `EXPLANATION`, and `matches(gold, predicted)`: how many pairs it finds between the distinct
`(start, end)` offsets of one note and category.
"""

import pkgutil
from importlib import import_module

RULES = {rule.name: import_module(f"{__name__}.{rule.name}") for rule in pkgutil.iter_modules(__path__)}
