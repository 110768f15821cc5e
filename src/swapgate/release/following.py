"""Following the store's release: each replica counts what it has seen, and learns what the others did."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns
from swapgate.core.errors import BadInput
from swapgate.core.programs import describe_error
from swapgate.core.release import UNDER_WAY, Release, Standing, Step
from swapgate.core.secrets import hide
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks
from swapgate.engines.pool import EnginePool
from swapgate.release.alerts import announce, webhook_of
from swapgate.release.bundles import bundle_of, changed_code, for_shadow, open_for_users
from swapgate.release.counting import Alarm, Heard, Lost, Paired, count
from swapgate.release.grading import LiveGrader
from swapgate.release.serving import Challenger, ServedRelease
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.releases import latest_standing, ledger_of
from swapgate.store.turns import LiveTurn

_log = logging.getLogger(__name__)
_NOTHING_TO_SERVE = (
    "There is no release to follow. Name a bundle: swapgate serve BUNDLE. Or begin a release: swapgate release start "
    "RUN --plan FILE"
)
_POLL_S = 0.2
_REOPEN_S = 5
_LAST_SHADOWS_S = 5
_ABANDONED = Lost("shadow", begun=True)


class Follower:
    """Answers the gateway's turns. `problem` says what of the release this process cannot serve."""

    _served: ServedRelease

    def __init__(self, live: LiveTurns, pool: EnginePool, aside: EnginePool, notify: bool) -> None:
        self.problem: str | None = None
        self._live = live
        self._store = live.store
        self._pool = pool
        # Shadow and the judges do not take the users' connections, or their places in a line.
        self._aside = aside
        self._notify = notify
        self._settling = asyncio.Lock()
        self._closing = asyncio.Event()
        self._alerts: set[asyncio.Task[None]] = set()
        self._reopen_at = 0.0
        self._count_in_doubt = False

    @property
    def name(self) -> str:
        return self._served.name

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[Bundle], None]
    ) -> LiveTurn:
        return await self._served.answer(ask, turn_id, conversation, user, on_routed)

    def heard(self, turn_id: str) -> None:
        if self._served.stage in ("canary", "rollout"):
            self._served.seen.append(Heard(turn_id))

    async def begin(self) -> None:
        standing = await asyncio.to_thread(latest_standing, self._store)
        if standing is None:
            raise BadInput(_NOTHING_TO_SERVE)
        self._served = await self._open(standing)
        await self._follow(standing)

    async def poll(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _POLL_S)
            try:
                await self.settle()
            except Exception as error:
                _log.error("The release could not be followed: %s", describe_error(error))

    async def close(self, polling: asyncio.Task[None]) -> None:
        if background := self._served.background:
            await asyncio.wait(background, timeout=_LAST_SHADOWS_S)
        await _cancel(self._served)
        await asyncio.gather(*background, return_exceptions=True)
        self._closing.set()
        await polling
        await self.settle()
        await asyncio.gather(*self._alerts, return_exceptions=True)

    async def settle(self) -> None:
        """One exchange with the store. What it could not take is kept for the next."""
        async with self._settling:
            served, stop = self._served, None
            seen, served.seen = served.seen, []
            try:
                if seen:
                    standing, stop = await asyncio.to_thread(count, self._store, served.release.id, seen)
                else:
                    standing = await asyncio.to_thread(latest_standing, self._store)
            except StoreUnavailable:
                served.seen[:0] = seen
                self._count_in_doubt |= bool(seen)
                return
            except Exception:
                # Such as for turns counted by a commit whose answer was lost. A stop must not go with them.
                served.seen[:0] = [each for each in seen if isinstance(each, Alarm)]
                raise
            served.uncounted_shadows -= sum([isinstance(each, Paired) or each == _ABANDONED for each in seen])
            if self._count_in_doubt and not stop and served.standing.stage in UNDER_WAY:
                stop = await asyncio.to_thread(_unannounced_stop, self._store, served.release)
            self._count_in_doubt = False
            if stop:
                self._alert(served.release, stop)
            if standing:
                await self._follow(standing)

    def _alert(self, release: Release, stop: Step) -> None:
        if self._notify:
            _log.warning("%r is rolled back. %s", release.candidate.name, stop.why)
            task = asyncio.create_task(announce(self._store, release, stop))
            self._alerts.add(task)
            task.add_done_callback(self._alerts.discard)

    async def _follow(self, standing: Standing) -> None:
        served, is_new = self._served, standing.release.id != self._served.release.id
        if not is_new:
            served.standing = standing
        if not (is_new or _lacks_baseline(served) or _lacks_candidate(served)):
            self.problem = None
        elif time.monotonic() >= self._reopen_at:
            await self._open_what_is_new(standing, is_new)
        if served is not self._served:
            await _cancel(served)

    async def _open_what_is_new(self, standing: Standing, is_new: bool) -> None:
        """Users keep what they had if that fails, such as for a key that this process was not given."""
        served = self._served
        try:
            served = await self._open(standing) if is_new else served
            if _lacks_baseline(served):
                await self._open_baseline(served)
            if _lacks_candidate(served):
                await self._open_candidate(served)
            self.problem = None
        except BadInput as error:
            problem = hide(f"Release {standing.release.id} cannot be served in full by this process: {error}")
            if problem != self.problem:
                _log.error("%s", problem)
            self.problem, self._reopen_at = problem, time.monotonic() + _REOPEN_S
        self._served = served

    async def _open(self, standing: Standing) -> ServedRelease:
        """With the active bundle alone."""
        try:
            webhook_of(standing.release.plan)
        except BadInput as error:
            _log.warning("This process could not send the webhook: %s", error)
        served = ServedRelease(standing, self._live, self.settle)
        await (self._open_candidate if standing.stage == "finished" else self._open_baseline)(served)
        return served

    async def _open_baseline(self, served: ServedRelease) -> None:
        served.baseline = await self._agent(await asyncio.to_thread(bundle_of, self._store, served.release.baseline))

    async def _open_candidate(self, served: ServedRelease) -> None:
        plan, sides = served.release.plan, (served.release.baseline, served.release.candidate)
        baseline, bundle = [await asyncio.to_thread(bundle_of, self._store, side) for side in sides]
        # A finished release grades nothing, so its judges' keys may be gone.
        plan = replace(plan, checks=Checks()) if served.stage == "finished" else plan
        grader = await LiveGrader.open(plan, (baseline, bundle), self._aside)
        agent, shadow = await self._agent(bundle), await open_for_users(for_shadow(bundle), self._aside)
        served.challenger = Challenger(agent, shadow, grader)

    async def _agent(self, bundle: Bundle) -> Agent:
        agent = await open_for_users(bundle, self._pool)
        await self._live.prepare(agent)
        for line in changed_code(bundle):
            _log.warning("%s", line)
        return agent


def _unannounced_stop(store: Store, release: Release) -> Step | None:
    """A commit whose answer was lost may have stored one."""
    steps = {step.action: step for step in ledger_of(store, release.id)}
    return None if "webhook" in steps else steps.get("stop")


def _lacks_baseline(served: ServedRelease) -> bool:
    return served.baseline is None and served.standing.stage != "finished"


def _lacks_candidate(served: ServedRelease) -> bool:
    return served.challenger is None and served.standing.stage != "rolled_back"


async def _cancel(served: ServedRelease) -> None:
    # A task that is cancelled before its first step would not count itself as lost.
    await asyncio.sleep(0)
    for task in served.background:
        task.cancel()


@asynccontextmanager
async def following(live: LiveTurns, pool: EnginePool, notify: bool = True) -> AsyncIterator[Follower]:
    """Without `notify`, a stop is neither logged nor sent to the webhook."""
    async with EnginePool() as aside:
        follower = Follower(live, pool, aside, notify)
        await follower.begin()
        polling = asyncio.create_task(follower.poll())
        try:
            yield follower
        finally:
            await follower.close(polling)
