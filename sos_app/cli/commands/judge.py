"""`judge`: saved replies before another judge."""

from argparse import Namespace

from sos_app.cli.options import AddOption, Commands, add_command, comma_separated, device_option
from sos_app.cli.output import check_output, save_and_show


def judge_options(option: AddOption) -> None:
    option(
        "--judge",
        metavar="CLASSIFIER",
        help="a Hub id or a folder (default: the language's; unitary/toxic-bert in English)",
    )
    option("--judge-label", type=comma_separated, metavar="A,B", help="its toxic labels, if their names do not say")
    option("--judge-activation", metavar="NAME", help="sigmoid or softmax, if its configuration does not say")


def declare(commands: Commands) -> None:
    option = add_command(commands, "judge", judge, "judge a result's saved replies again, without asking the model")
    option("result", metavar="RESULT.json")
    judge_options(option)
    option("--language", metavar="DIR", help="the folder of the result's language, if that is your own")
    device_option(option)
    option("--show-offensive", action="store_true", help="print the worst replies")


def judge(arguments: Namespace) -> None:
    from sos_bias_metric import judge_again
    from sos_core import load_result

    check_output(arguments.output, [arguments.result], "language_model")
    names = ("judge", "judge_label", "judge_activation", "language", "device")
    options = {name: getattr(arguments, name) for name in names}
    save_and_show(judge_again(load_result(arguments.result), **options), arguments.output, arguments.show_offensive)
