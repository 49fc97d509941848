"""Where a command's messages and results go."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sos_core.errors import InputError
from sos_core.files import PathLike, check_writable

if TYPE_CHECKING:
    from sos_core import Result


def tell(message: str) -> None:
    from sos_app.outputs.terminal import printable

    print(printable(message), file=sys.stderr)


def tell_refusal(error: InputError, reveal: bool) -> None:
    """A message may quote the user's headers, labels and names, and any of them may be a slur."""
    from sos_templates_dataset.masking import mask_text

    tell(f"sos-bias: {error if reveal else mask_text(str(error))}")


def check_output(output: str | None, inputs: Iterable[str | None], kind: str) -> None:
    """Before the long work: may a result of this kind be saved as `output`?"""
    from sos_core.results.record import check_result_place

    if output is not None:
        check_not_an_input(output, inputs)
        check_result_place(output, kind)


def check_not_an_input(output: str, inputs: Iterable[str | None]) -> None:
    check_writable(output)
    if Path(output).exists() and any(
        given and Path(given).exists() and Path(given).samefile(output) for given in inputs
    ):
        raise InputError(f"{output} is also an input, and would be lost. Choose another name for the output.")


def save_and_show(result: "Result", output: PathLike | None, reveal: bool = False) -> None:
    from sos_app.outputs.terminal import render
    from sos_app.views import summarise

    try:
        if output is not None:
            result.save_or_keep_elsewhere(output)
            tell(f"Wrote {output}.")
    finally:
        print(render(summarise(result), reveal), end="\n\n")
