"""python -m benchmarks [PART...]"""

import os
import platform
import sys
from importlib import import_module

PARTS = ("peers", "results", "gateway", "stages", "features", "pages")

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        raise SystemExit(f"There is no part {part!r}. Choose from: {', '.join(PARTS)}.")
    import_module(f"benchmarks.{part}").main()
