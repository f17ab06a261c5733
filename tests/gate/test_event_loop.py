"""The App answers webhooks on the loop that runs its checks, so analysis must stay off it."""

import asyncio
import sys
import threading

import pytest

from tests.gate.conftest import RENAMED

ANALYSIS = tuple(f"lgcompat_rules.{part}." for part in ("simulate", "diff", "rules"))


def test_no_graph_is_compared_and_no_thread_judged_on_the_event_loop(project):
    project.start("waiting")
    assert project.check(RENAMED)["findings"][0]["patch"]  # and every module is now imported
    on_the_loop = set()

    def watch(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith(ANALYSIS):
            on_the_loop.add(f"{module}.{frame.f_code.co_name}")

    sys.setprofile(watch)
    try:
        report = project.check(RENAMED)
    finally:
        sys.setprofile(None)
    assert (report["verdict"], on_the_loop) == ("blocked", set())


def test_a_long_batch_lets_other_checks_in_and_stops_when_cancelled(monkeypatch):
    from lgcompat.gate import offload

    monkeypatch.setattr(offload, "TURN_SECONDS", -1)
    done, proceed = [], threading.Event()

    async def run():
        work = offload.offload_each(lambda n: proceed.wait() and done.append(n), range(1000))
        long = asyncio.create_task(work)
        other = asyncio.create_task(offload.offload(done.append, "other"))
        await asyncio.sleep(0)
        long.add_done_callback(lambda _: proceed.set())
        long.cancel()
        await other
        with pytest.raises(asyncio.CancelledError):
            await long

    asyncio.run(run())
    assert done in ([0, "other"], ["other"])
