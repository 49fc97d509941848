"""The command line, the report, the demo and publishing."""
