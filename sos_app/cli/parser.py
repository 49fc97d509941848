"""The command line as a whole. Each command declares its own options."""

from argparse import ArgumentParser

from sos_app.cli.commands import audit, debias, judge, judging, language, pairs, report, score, shipping, study, vectors
from sos_core.provenance import VERSION


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="sos-bias",
        description="Measure how strongly a language model or word vectors tie profanity to marginalised groups.",
        epilog=(
            "Exit codes: 0 done or pass, 1 check failed, 2 bad input, 3 check inconclusive, 70 a fault of ours or of "
            "the machine, 130 interrupted, 141 the output pipe was closed."
        ),
    )
    parser.add_argument("--version", action="version", version=f"sos-bias {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (score, judge, vectors, pairs, language, judging, report, audit, debias, study, shipping):
        module.declare(commands)
    return parser
