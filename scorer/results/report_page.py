"""The HTML report: the kind's own template and analyses, inside what all kinds share."""

from pathlib import Path

import jinja2

from scorer.kinds.registry import KINDS
from scorer.stats.intervals import Uncertainty
from scorer.tasks.evaluation import Report

_TEMPLATE_FOLDERS = [Path(__file__).with_name("templates"), Path(__file__).parents[1] / "kinds"]


def report_page(report: Report, estimate: Uncertainty, title: str, show_notes: bool) -> str:
    gold, kind = report.gold, KINDS[report.gold.task.kind]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_FOLDERS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "score": "{:.4f}".format,
        "count": "{:,}".format,
        "percent": "{:.0%}".format,
        "p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
    }
    return templates.get_template(f"{kind.name}/report.html").render(
        title=title,
        task=gold.task,
        labels=gold.counted_labels,
        scheme=gold.scheme,
        report=report,
        scores=report.scores,
        estimate=estimate,
        **kind.report_page(gold, report.predictions, report.scores, show_notes),
    )
