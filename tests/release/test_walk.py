import re
import subprocess
import sys

import swapgate


def test_the_support_example_walks_to_rollout_and_to_an_automatic_rollback(project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project.folder))
    monkeypatch.delenv("SWAPGATE_WEBHOOK", raising=False)
    swapgate.write_example("support", "shop")
    assert [file.kind for file in swapgate.check("shop/release.yaml")] == ["release plan"]
    out = subprocess.run([sys.executable, "shop/walk.py"], capture_output=True, text=True, check=True).stdout
    assert re.findall(r"stage: (\w+)", out) == ["rollout", "rolled_back"]
    assert all(part in out for part in ("rehearsal: passed", "its call of refund was refused", "Recovery is proven"))
