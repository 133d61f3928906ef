"""The HTML report: one offline page with no scripts, drawn from the JSON document alone."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leakcheck.metrics.evaluation import ERRORS
from leakcheck.output import not_known, wording
from leakcheck.output.html import charts, claimed, costs, markup, outline
from leakcheck.output.json import Document, document, upgraded
from leakcheck.output.locations import location
from leakcheck.output.summary_line import summary

if TYPE_CHECKING:
    from leakcheck.engine.result import Result


def render(result: Result) -> str:
    return page(document(result, fixes=True))


def framed(result: Result) -> str:
    """For Jupyter. The frame keeps the report's styles apart from the notebook's."""
    frame = Markup(
        '<iframe title="leakcheck report" sandbox="" srcdoc="{}" '
        'style="width:100%;height:40rem;border:0;resize:vertical"></iframe>'
    )
    return str(frame.format(page(document(result, fixes=True), in_frame=True)))


def page(report: Document, *, in_frame: bool = False) -> str:
    report = upgraded(report)
    return (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            outline=outline.Outline(report),
            summary=summary(report),
            in_frame=in_frame,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("leakcheck.templates", "."),
        autoescape=True,
        finalize=markup.visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"charts": charts, "costs": costs, "not_known": not_known}
    templates.globals |= {
        "suppressed_by": wording.SUPPRESSED_BY,
        "stage_titles": wording.STAGE_TITLES,
    }
    templates.globals["lower_is_better"] = ERRORS
    templates.filters |= {
        "averaged_name": wording.averaged_name,
        "beside_claim": claimed.beside_claim,
        "breakable": markup.breakable,
        "claim": claimed.claim,
        "cost": wording.cost,
        "counted": wording.counted,
        "figure": wording.figure,
        "figure_pair": wording.figure_pair,
        "highlighted": markup.highlighted,
        "location": location,
        "metric_name": wording.metric_name,
        "other_metric": wording.other_metric,
        "places": wording.places,
        "prose": markup.prose,
        "remarks": wording.remarks,
        "sentence": markup.sentence,
        "shared_remarks": wording.shared_remarks,
        "stage_names": wording.stage_names,
        "thousands": "{:,}".format,
    }
    return templates
