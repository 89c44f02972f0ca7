"""Every kind of task, by the name that a task file gives it."""

from scorer.core.kind import AnyKind
from scorer.kinds.labels.kind import LabelKind
from scorer.kinds.multilabel.kind import MultilabelKind
from scorer.kinds.spans.kind import SpanKind

_ALL: list[AnyKind] = [SpanKind(), LabelKind(), MultilabelKind()]
KINDS = {kind.name: kind for kind in _ALL}
