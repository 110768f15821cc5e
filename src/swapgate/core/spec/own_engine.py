"""Engines that are an agent which the user already has."""

from swapgate.core.spec.engine import BaseEngine

OWN_ENGINES: tuple[type[BaseEngine], ...] = ()
