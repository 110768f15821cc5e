"""Running coroutines from plain code, and users' plain functions from coroutines."""

import asyncio
import inspect
import sys
import threading
from annotationlib import Format
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial, wraps
from typing import Any

lazy import uvloop

from swapgate.core.garbage import seldom_collected


def run_sync[T](work: Coroutine[Any, Any, T]) -> T:
    """Run to the end on the fastest loop at hand, even when called under another loop, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: run_sync(work)).result()
    with seldom_collected(), asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(work)


def synchronous[**P, T](function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The plain form of an async function."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_sync(function(*args, **kwargs))

    return call


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


async def run_workers(count: int, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run several copies of a task. The first error ends them all, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(count):
                workers.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    # An annotation may name what only a type checker imports.
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


@cache
def parameter_names(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(parameters_of(function))


async def call_function(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, plain or async, without holding up other turns."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        result = await _in_thread(partial(function, *args, **kwargs))
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        # Left alone, it would end the whole command, and with the exit code that the function chose.
        raise RuntimeError(f"the function raised {error!r}") from None


def _in_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except StopIteration as error:
                outcome.set_exception(RuntimeError(f"the function raised {error!r}"))
            except BaseException as error:
                outcome.set_exception(error)

    # A thread for each call: no call waits for a pool, and one that hangs cannot keep the process alive.
    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(outcome)
