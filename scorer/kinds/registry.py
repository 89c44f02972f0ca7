"""Every kind of task, by the name that a task file gives it."""

from scorer.core.kind import AnyKind
from scorer.kinds.labels.kind import LabelKind
from scorer.kinds.multilabel.kind import MultilabelKind
from scorer.kinds.records.kind import RecordKind
from scorer.kinds.spans.kind import SpanKind

_ALL: list[AnyKind] = [SpanKind(), LabelKind(), MultilabelKind(), RecordKind()]
KINDS = {kind.name: kind for kind in _ALL}
