"""A file for each command, holding `command`: a function, or a Typer for one with subcommands.

Each imports its work inside the function, so that `--help` loads none of it.
"""
