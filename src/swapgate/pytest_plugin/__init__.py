"""A suite's cases as pytest's tests. Every pytest loads this file, so it imports nothing until it is asked to."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("swapgate").addoption
    add("--swapgate", action="append", metavar="BUNDLE", help="Test suites' cases on this bundle. May be repeated.")
    add("--swapgate-trials", type=int, default=1, metavar="N", help="Trials of each case. All must succeed.")
    add("--swapgate-concurrency", type=int, default=8, metavar="N", help="Trials in flight at once.")
    add("--swapgate-budget", type=float, metavar="X", help="Stop before spending more than this in all.")
    add("--swapgate-holdout", action="store_true", help="Include the cases that are held out.")
    add("--swapgate-store", metavar="FOLDER|URL", help="Where results live. Else SWAPGATE_STORE, or .swapgate/.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("swapgate"):
        from swapgate.pytest_plugin.collecting import Collector

        config.pluginmanager.register(Collector(config), "swapgate-cases")
