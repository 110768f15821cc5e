import pytest
from release.staging import RULES, TOKEN, Shop


@pytest.fixture
def shop(project, emulator, monkeypatch):
    monkeypatch.setenv("SWAPGATE_TOKEN", TOKEN)
    monkeypatch.delenv("SWAPGATE_WEBHOOK", raising=False)
    return Shop(project, emulator(*RULES))
