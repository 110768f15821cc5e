import subprocess
import sys

SERVER = """
import threading, swapgate
for _ in range(100):
    request = threading.Thread(target=lambda: print(swapgate.Bot("a.yaml").bundle.name))
    request.start()
    request.join()
"""


def test_files_can_be_read_from_threads_that_come_and_go(project):
    project.write("a.yaml", "engine: {kind: emulator, script: {rules: [{say: hello}]}}")
    ended = subprocess.run([sys.executable, "-c", SERVER], cwd=project.folder, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "a\n" * 100), ended.stderr
