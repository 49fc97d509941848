"""`audit`: a toxicity classifier, group by group."""

from argparse import Namespace

from sos_app.cli.options import Commands, add_command, checkpoint_options, comma_separated, positive_option
from sos_app.cli.output import check_output, save_and_show


def declare(commands: Commands) -> None:
    option = add_command(commands, "audit", audit, "audit a toxicity classifier for each group")
    option("classifier", metavar="CLASSIFIER", help="a Hub id, or a folder such as one from `study train`")
    option("--data", metavar="FILE|ID", help="columns text, label and optionally group (default: the pairs)")
    option("--pairs", default="default", metavar="NAME|FILE", help="the pairs to use when there is no data")
    option(
        "--label", type=comma_separated, metavar="A,B", help="the classifier's toxic labels, if their names do not say"
    )
    option(
        "--activation", metavar="sigmoid|softmax", help="how outputs become probabilities, if the config does not say"
    )
    option("--threshold", type=float, default=0.5, help="flag at this probability or more (default 0.5)")
    positive_option(option)
    checkpoint_options(option)


def audit(arguments: Namespace) -> None:
    check_output(arguments.output, [arguments.data, arguments.pairs])
    from sos_studies.audits import auditing

    options = {
        name: getattr(arguments, name)
        for name in ("pairs", "activation", "positive", "threshold", "device", "revision", "trust_remote_code")
    }
    save_and_show(
        auditing.audit(arguments.classifier, arguments.data, labels=arguments.label, **options), arguments.output
    )
