"""A burst of webhooks at one replica: `python -m benchmarks.burst [--postgres]`.

Every delivery opens a different pull request and the timer is off, so a lost delivery shows as a
pull request with no check. One in ten renames a node in its own way, which keeps the reader and
the deployment busy. The App has started on some of those before the burst begins.
"""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.app.world import World, graph, prose
from tests.support.postgres import Postgres

GITHUB_DEADLINE_SECONDS = 10
TARGET_P99_SECONDS = 1
ALREADY_RUNNING = 40


def burst(world, deliveries, senders):
    replica = world.replica().start()
    repo, threads = world.team()
    threads.pause()
    elsewhere = world.repository("bystander/agents")
    world.github.wait_until(
        lambda: (
            replica.metric("lgcompat_jobs_total", kind="repository")
            and replica.metric("lgcompat_jobs_total", kind="tick")
        )
    )
    time.sleep(2)  # for the sweeps that installing the App sets off to end

    renames = [*[True] * ALREADY_RUNNING, *(n % 10 == 0 for n in range(deliveries))]
    with world.app.deliveries_lost():
        pulls = [
            repo.open_pull(graph(f"step_{n}") if rename else prose())
            for n, rename in enumerate(renames)
        ]
    payloads = [each.payload for each in world.app.deliveries if each.action == "opened"]

    def send(payload):
        started = time.monotonic()
        status = world.app.send("pull_request", payload)
        return status, time.monotonic() - started

    for payload in payloads[:ALREADY_RUNNING]:
        send(payload)
    started = time.monotonic()
    with ThreadPoolExecutor(senders) as pool:
        statuses, times = zip(*pool.map(send, payloads[ALREADY_RUNNING:]), strict=True)
    sent = time.monotonic()
    meanwhile = sum(
        bool(run.conclusion) and started < run.written_at < sent for run in list(repo.check_writes)
    )
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"{deliveries} deliveries from {senders} senders in {sent - started:.1f} s")
    print(f"accepted: {statuses.count(202)}; checks concluded meanwhile: {meanwhile}")
    print(
        f"answer: median {statistics.median(times):.3f} s, p99 {p99:.3f} s, max {max(times):.3f} s"
    )

    bystander = elsewhere.open_pull(prose())
    bystander.wait_for_check("success", timeout=2 * deliveries)
    waited = time.monotonic() - sent

    def missing():
        concluded = {run.head_sha: run.conclusion for run in list(repo.check_writes)}
        return sum(
            concluded.get(pull.head_sha) != ("failure" if rename else "success")
            for pull, rename in zip(pulls, renames, strict=True)
        )

    backlog = missing()
    while missing() and time.monotonic() < sent + 2 * deliveries:
        time.sleep(1)
    print(f"another installation's check took {waited:.1f} s, with {backlog} still to do")
    print(f"without the right check {time.monotonic() - sent:.0f} s later: {missing()}")
    return not missing() and max(times) < GITHUB_DEADLINE_SECONDS and p99 < TARGET_P99_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deliveries", type=int, default=1_000)
    parser.add_argument("--senders", type=int, default=20, help="deliveries in flight at once")
    parser.add_argument("--postgres", action="store_true", help="for the queue, instead of SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        environ = {}
        if arguments.postgres:
            postgres = stack.enter_context(Postgres(fsync="on", synchronous_commit="on"))
            environ["DATABASE_URL"] = postgres.database()
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        world = stack.enter_context(World(directory, teams=1, **environ))
        held = burst(world, arguments.deliveries, arguments.senders)
    sys.exit(0 if held else 1)


if __name__ == "__main__":
    main()
