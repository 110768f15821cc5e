import re
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "ci.md"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_documented_workflows_pass_actionlint(project):
    found = re.findall(r"```yaml\n# (\.github/\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(found) == 2
    done = subprocess.run(["actionlint", *(project.write(*file) for file in found)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
