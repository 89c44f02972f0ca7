"""Every kind of task, by the name that a task file gives it."""

from typing import Any

from scorer.core.kind import Kind
from scorer.kinds.labels.kind import LABELS
from scorer.kinds.multilabel.kind import MULTILABEL
from scorer.kinds.spans.kind import SPANS

KINDS: dict[str, Kind[Any]] = {kind.name: kind for kind in (SPANS, LABELS, MULTILABEL)}
