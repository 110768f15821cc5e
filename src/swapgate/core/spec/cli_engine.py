"""Engines that are an agent's command-line program."""

from swapgate.core.spec.engine import BaseEngine

CLI_ENGINES: tuple[type[BaseEngine], ...] = ()
