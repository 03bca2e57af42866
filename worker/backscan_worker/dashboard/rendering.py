"""Templates, and the wording of numbers and times in them."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, Response

from backscan.objects import qualified_name
from backscan.text import counted, storable
from backscan.version import VERSION
from backscan_models.queries.severities import GRADES, grade_of
from backscan_models.tables import now
from backscan_tasks.policy_store.status import conditions_of
from backscan_worker.dashboard import charts, links

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def render(template: str, context: Mapping[str, Any], status: int = HTTPStatus.OK) -> Response:
    # JSON columns can hold lone surrogates, which no encoder takes.
    return HTMLResponse(storable(_PAGES.get_template(f"{template}.html").render(context)), status)


def error_page(status: HTTPStatus, advice: str) -> Response:
    return render("error", {"status": status, "advice": advice}, status)


def ago(moment: datetime) -> str:
    seconds = int((now() - moment).total_seconds())
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(seconds // length, unit)} ago"
    return "just now"


def utc(moment: datetime, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return moment.astimezone(UTC).strftime(form)


def took(span: timedelta) -> str:
    minutes, seconds = divmod(span.total_seconds(), 60)
    return f"{minutes:,.0f} min {int(seconds)} s" if minutes > 0 else f"{seconds:.1f} s"


_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_PAGES.filters |= {each.__name__: each for each in (ago, utc, took, counted, grade_of)}
_PAGES.filters["total"] = Counter.total
_PAGES.filters["number"] = "{:,}".format
_PAGES.globals |= {
    "GRADES": GRADES,
    "VERSION": VERSION,
    "WIDTH": charts.WIDTH,
    "HEIGHT": charts.HEIGHT,
    "link": links.link,
    "varied": links.varied,
    "object_link": links.object_link,
    "workload_link": links.workload_link,
    "qualified_name": qualified_name,
    "conditions_of": conditions_of,
    "now": now,
}
