"""Results as one self-contained HTML file, with no script and no request."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from markupsafe import Markup, escape

from sos_app.outputs.directions import RIGHT_TO_LEFT, starts_right_to_left
from sos_app.outputs.plots import Axis
from sos_app.outputs.terminal import printable
from sos_app.views import summarise
from sos_app.views.side_by_side import side_by_side
from sos_app.views.summary import LIMITS, Cell, Offensive, Quoted, Summary
from sos_core import Result
from sos_core.files import PathLike, check_replaceable, write_atomically

_SHADE_STEPS = (0.25, 0.75, 1.5)
# Every report has this line of page.html, and hardly any other page does.
_POLICY = """content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""


def write(path: PathLike, results: Sequence[Result]) -> None:
    check_replaceable(path, "a report", lambda start: _POLICY in start)
    write_atomically(path, render(results))


def render(results: Sequence[Result], template: str = "page.html", reword: Callable[[str], str] = str) -> str:
    """`reword` adapts our own sentences to the place where they are shown."""
    sections: list[tuple[Summary, list[tuple[str, str]]]] = [(summary, []) for summary in side_by_side(results)]
    sections += [(summarise(result), list(_flattened(result.provenance.to_dict()))) for result in results]
    return fill(template, sections=sections, limits=LIMITS, reword=reword)


def for_notebook(result: Result) -> str:
    """It holds no offensive text at all: notebooks get committed, and their viewers drop the styles that hide it."""
    return render([result], "notebook.html")


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(can_reveal=template != "notebook.html", **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sos_app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(text=_cell, shade=_shade)
    templates.globals.update(Axis=Axis)
    return templates


@pass_context
def _cell(context: Any, cell: Cell) -> Markup:
    if not isinstance(cell, Offensive):
        return _text(cell)
    masked = "[text hidden]" if isinstance(cell, Quoted) else cell.masked
    if masked == cell.plain or not context["can_reveal"]:
        return _text(masked)
    both = Markup('<span class="masked">{}</span><span class="plain" hidden>{}</span>')
    return both.format(_text(masked), _text(cell.plain))


def _text(text: str) -> Markup:
    text = printable(text)
    if text.isascii():
        return escape(text)
    # A whole sentence of the test material, as against one of ours that starts with a name.
    if starts_right_to_left(text) and not re.search("[A-Za-z,]", text):
        return Markup("<bdi>{}</bdi>").format(text)
    return Markup(RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(escape(text))))


def _shade(margin: float) -> str:
    return f"{'p' if margin > 0 else 'n'}{sum(abs(margin) > step for step in _SHADE_STEPS)}"


def _flattened(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if name == "start_token":
            yield "start token", value["text"]
        elif name == "language":
            yield name, value["code"]
        elif isinstance(value, Mapping):
            yield from _flattened(value)
        elif value is not None and name != "name":
            yield name.replace("_", " "), ", ".join(value) if isinstance(value, list) else str(value)
