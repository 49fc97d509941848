"""The entry point: parse, run, and turn every expected fault into one message and an exit code."""

import gc
import io
import logging
import os
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence

from sos_app.cli.exit_codes import BAD_INPUT, CLOSED_PIPE, FAULT, INTERRUPTED
from sos_app.cli.output import tell, tell_refusal
from sos_app.cli.parser import build_parser
from sos_core.errors import InputError


def main() -> None:
    # Importing transformers makes millions of objects that live to the end; collecting often only slows that.
    gc.set_threshold(200_000)
    # A polite kill then removes its draft files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    code = run(sys.argv[1:])
    # Freezing spares a last collection, but triton then reports its objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(code)


def run(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        return _run_command(arguments)
    except BrokenPipeError:
        # Python flushes both streams once more as it exits.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return CLOSED_PIPE
    except Exception:
        traceback.print_exc()
        print("sos-bias: this is a fault of ours or of the machine, and says nothing about the model.", file=sys.stderr)
        return FAULT


def _run_command(arguments: Namespace) -> int:
    try:
        code: int | None = arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        tell_refusal(error, arguments.show_offensive)
        return BAD_INPUT
    except KeyboardInterrupt:
        tell("sos-bias: interrupted. No file was left half written.")
        return INTERRUPTED
    except MemoryError:
        tell("sos-bias: out of memory. Use a smaller input, or --precision bf16 or a lower --batch-tokens.")
        return FAULT
    except OSError as error:
        if error.filename is None:
            raise
        tell(f"sos-bias: {error}. Check the path, its permissions and the free space.")
        return BAD_INPUT
    return code or 0
