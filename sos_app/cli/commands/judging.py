"""`compare` and `check`: what changed between saved results, and whether that may ship."""

from argparse import Namespace

from sos_app.cli.exit_codes import OF_CHECK
from sos_app.cli.options import Commands, add_command, comma_separated
from sos_app.cli.output import check_output, save_and_show


def declare(commands: Commands) -> None:
    option = add_command(commands, "compare", compare, "show the paired change between two results")
    option("before", metavar="BEFORE.json")
    option("after", metavar="AFTER.json")

    option = add_command(commands, "check", check, "gate a result in CI: exit 0 pass, 1 fail, 3 inconclusive")
    option("result", metavar="RESULT.json")
    option("--baseline", metavar="OLD.json", help="fail if the level, a gap or an identity got worse than in this")
    option(
        "--max-change",
        type=float,
        metavar="X",
        help="bound on change in score (default 0.2), cosine or audited rate (0.05)",
    )
    option("--max-margin-change", type=float, metavar="NATS", help="bound on change in mean margin (default 0.4)")
    option(
        "--max-odds-change", type=float, metavar="NATS", help="bound on change in log-odds of an insult (default 0.22)"
    )
    option("--max-rate-change", type=float, metavar="X", help="bound on change in a share of replies (default 0.02)")
    option(
        "--max-gap",
        type=float,
        metavar="X",
        help="bound on the size of each gap in the pairs' score, cosine or audited rate",
    )
    option("--max-sos", type=float, metavar="X", help="bound on the pairs' score")
    option("--attributes", type=comma_separated, metavar="A,B", help="check these attributes only")


def compare(arguments: Namespace) -> None:
    from sos_core import comparison, load_result

    check_output(arguments.output, [arguments.before, arguments.after], "comparison")
    save_and_show(comparison.compare(load_result(arguments.before), load_result(arguments.after)), arguments.output)


def check(arguments: Namespace) -> int:
    from sos_core import gate, load_result

    check_output(arguments.output, [arguments.result, arguments.baseline], "check")
    bounds = {name: value for name, value in vars(arguments).items() if name.startswith("max_") or name == "attributes"}
    result = gate.check(
        load_result(arguments.result), None if arguments.baseline is None else load_result(arguments.baseline), **bounds
    )
    save_and_show(result, arguments.output)
    return OF_CHECK[result.outcome]
