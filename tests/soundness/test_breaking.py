"""The trials of `make soundness`, at small counts."""

import os
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("these need /proc and prlimit", allow_module_level=True)

from soundness import full_disk
from soundness.crowd import share_one_store
from soundness.databases import databases_on
from soundness.kills import kill_chat, kill_compare, kill_serve
from soundness.provider import Provider
from soundness.site import Site


@pytest.fixture
def site(tmp_path):
    with Provider() as provider:
        yield Site(tmp_path, provider)


@pytest.mark.parametrize("trial", [kill_compare, kill_chat, kill_serve])
def test_a_killed_command_loses_and_doubles_nothing(site, trial):
    assert trial(site, kills=2)["working"]


@pytest.mark.skipif("TEST_POSTGRES_URL" not in os.environ, reason="TEST_POSTGRES_URL is not set")
def test_a_killed_gateway_loses_nothing_on_postgresql(site):
    with databases_on(os.environ["TEST_POSTGRES_URL"]) as databases:
        assert kill_serve(Site(site.folder, site.provider, databases), kills=2)["working"]


@pytest.mark.parametrize("trial", full_disk.TRIALS)
def test_a_full_disk_is_named_stops_the_spending_and_damages_nothing(site, trial):
    assert trial(site, full_disk.SizeLimit())


def test_commands_share_a_store(site):
    assert share_one_store(site, cases=30)["turns"] > 2
