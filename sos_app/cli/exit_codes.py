"""What the command's exit code tells a script. A fault of ours must never read as bias or as bad input."""

OF_CHECK = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2
FAULT = 70
"""EX_SOFTWARE in sysexits.h."""
INTERRUPTED, CLOSED_PIPE = 130, 141
"""As a shell reports SIGINT and SIGPIPE."""
