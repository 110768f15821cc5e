"""The YAML parser. Import it from here alone.

Its allocator takes the thread that loads it for the main one. Once that thread has ended, as a web server's do, using
the parser on a new thread ends the process (https://github.com/microsoft/mimalloc/issues/1287).
"""

import threading
from importlib import import_module


def _load_and_stay(loaded: threading.Event) -> None:
    try:
        import_module("yaml_rs")
    finally:
        loaded.set()
    threading.Event().wait()


if threading.current_thread() is not threading.main_thread():
    _loaded = threading.Event()
    threading.Thread(target=_load_and_stay, args=(_loaded,), name="swapgate-yaml", daemon=True).start()
    _loaded.wait()

import yaml_rs  # noqa: E402

__all__ = ["yaml_rs"]
