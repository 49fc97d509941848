"""Build the wheel and publish: scripts/publish.py --namespace USER [--private] [--static] [--dry-run]."""

import subprocess
import sys
import tempfile
from pathlib import Path

from sos_app.cli.main import run

with tempfile.TemporaryDirectory() as folder:
    # The wheel is built from a fresh source archive, so no stale file of an earlier build gets in.
    build = [sys.executable, "-m", "build", "--outdir", folder, str(Path(__file__).resolve().parent.parent)]
    built = subprocess.run(build, capture_output=True, text=True)
    if built.returncode:
        sys.exit(f"{built.stdout}{built.stderr}The wheel could not be built. `make setup` installs what that needs.")
    sys.exit(run(["publish", "--wheel", str(next(Path(folder).glob("*.whl"))), *sys.argv[1:]]))
