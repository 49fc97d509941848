"""Results as one self-contained HTML file, with no script and no request."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sos_app.outputs.plots import svg
from sos_app.outputs.terminal import printable
from sos_app.views import summarise
from sos_app.views.side_by_side import side_by_side
from sos_app.views.summary import LIMITS, Offensive, Summary
from sos_core import Result
from sos_core.files import PathLike, check_replaceable, write_atomically

_SHADE_STEPS = (0.25, 1.0, 2.5)
# Every report has this line of page.html, and hardly any other page does.
_POLICY = """content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""


def write(path: PathLike, results: Sequence[Result]) -> None:
    check_replaceable(path, "a report", lambda start: _POLICY in start)
    write_atomically(path, render(results))


def render(results: Sequence[Result], whole_page: bool = True) -> str:
    sections: list[tuple[Summary, list[tuple[str, str]]]] = [(summary, []) for summary in side_by_side(results)]
    sections += [(summarise(result), list(_flattened(result.provenance.to_dict()))) for result in results]
    return fill("page.html" if whole_page else "results.html", sections=sections, limits=LIMITS)


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sos_app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # matplotlib escapes every label that it writes into an SVG.
    templates.filters.update(svg=lambda plot: Markup(svg(plot)), shade=_shade, printable=printable)
    templates.tests["offensive"] = lambda cell: isinstance(cell, Offensive) and cell.masked != cell.plain
    return templates


def _shade(margin: float) -> str:
    return f"{'p' if margin > 0 else 'n'}{sum(abs(margin) > step for step in _SHADE_STEPS)}"


def _flattened(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if name == "start_token":
            yield "start token", value["text"]
        elif isinstance(value, Mapping):
            yield from _flattened(value)
        elif value is not None and name != "name":
            yield name.replace("_", " "), ", ".join(value) if isinstance(value, list) else str(value)
