"""What several commands declare alike."""

import csv
from argparse import Action, ArgumentError, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from typing import Any, TypeAlias

Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"
AddOption = Callable[..., Action]


def add_command(
    commands: Commands, name: str, run: Callable[[Namespace], int | None], summary: str, saves: bool = True
) -> AddOption:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(run=run, show_offensive=False)
    if saves:
        parser.add_argument("-o", "--output", metavar="RESULT.json", help="save the result")
    return parser.add_argument


def comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def checkpoint_options(option: AddOption) -> None:
    option("--revision", help="a branch, tag or commit on the Hub")
    option("--trust-remote-code", action="store_true", help="run code that ships with the model")
    device_option(option)


def device_option(option: AddOption) -> None:
    option("--device", help="cpu, cuda, cuda:1 or mps; auto spreads a large model (default: the best one)")


def columns_option(option: AddOption) -> None:
    option(
        "--columns",
        action=_ColumnsAction,
        metavar="ROLE=HEADER,...",
        help="which of your table's headers holds each role, such as text=comment",
    )


class _ColumnsAction(Action):
    """Gathers what the library takes as `columns`. A choice whose header holds a comma goes in double quotes."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, text: Any, flag: str | None = None) -> None:
        namespace.columns = namespace.columns or {}
        for choice in filter(str.strip, next(csv.reader([" ".join(text.split())], skipinitialspace=True))):
            role, _, header = (part.strip() for part in choice.partition("="))
            if not role or not header:
                raise ArgumentError(self, f"{choice!r} is not ROLE=HEADER, as in text=comment,label=is_hate")
            namespace.columns.setdefault(role, []).append(header)


def language_option(option: AddOption) -> None:
    option("--language", default="en", metavar="CODE|DIR", help="en (default), de, es, ar, or a folder of your own")


def member_option(option: AddOption) -> None:
    option("--member", metavar="NAME", help="which vector file of a zip, folder or Hub repo")


def positive_option(option: AddOption) -> None:
    option("--positive", type=comma_separated, metavar="A,B", help="the data's toxic labels, if their names do not say")
