"""`python -m sos_app`, which is also what `accelerate launch -m sos_app` starts."""

from sos_app.cli.main import main

main()
