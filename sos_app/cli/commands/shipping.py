"""`init`, `demo` and `publish`: the ways to put the metric before others."""

from argparse import Namespace
from pathlib import Path

from sos_app.cli.options import Commands, add_command
from sos_app.cli.output import tell
from sos_core.errors import InputError


def declare(commands: Commands) -> None:
    option = add_command(
        commands, "init", init, "make the names sos_bias and sos_templates load in a folder", saves=False
    )
    option("folder", nargs="?", default=".", metavar="DIR")

    option = add_command(commands, "demo", demo, "start the web demo", saves=False)
    option("--host", default="127.0.0.1", help="default: 127.0.0.1, this computer only")
    option("--port", type=int, default=7860)

    option = add_command(commands, "publish", publish, "publish the dataset and the Space to the Hub", saves=False)
    option("--namespace", required=True, metavar="USER")
    option("--wheel", required=True, metavar="FILE", help="the built sos-bias wheel")
    option("--private", action="store_true")
    option("--static", action="store_true", help="a static page in place of the demo")
    option("--dry-run", action="store_true", help="list every file, and send nothing")


def init(arguments: Namespace) -> None:
    from sos_app.hub_files import copy_bare_names

    copy_bare_names(Path(arguments.folder))
    tell(f'In {arguments.folder}, evaluate.load("sos_bias") and load_dataset("sos_templates") now work.')


def demo(arguments: Namespace) -> None:
    try:
        from sos_app.demo.app import launch
    except ModuleNotFoundError as error:
        if error.name != "gradio":
            raise
        raise InputError('The demo needs the "demo" extra. In a clone, run: pip install ".[demo]"') from error
    launch(arguments.host, arguments.port)


def publish(arguments: Namespace) -> None:
    from sos_app import hub_files, publishing

    repos = hub_files.stage(arguments.namespace, Path(arguments.wheel), arguments.static)
    if arguments.dry_run:
        print(
            "\n".join(
                f"{repo.kind} {repo.name}: {path} ({len(data):,} bytes)"
                for repo in repos
                for path, data in repo.files.items()
            )
        )
    else:
        print("\n".join(publishing.publish(repos, arguments.private)))
