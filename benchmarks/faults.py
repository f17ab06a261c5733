"""The App under every fault at once: `python -m benchmarks.faults [--pulls N] [--seed N]`.

Two replicas share a real PostgreSQL. While pull requests open, change, close and reopen, GitHub's
stand-in loses, doubles and reorders deliveries and answers 403, 429 and 5xx, replicas are killed,
and the database restarts. The seed fixes the plan and the dice; timing still varies between runs.

Each commit either renames the node `review` or touches no graph. The former is harmful exactly
while a thread waits there, which is always so in one repository, until the midpoint in a second,
and from the midpoint in a third.
"""

import argparse
import math
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.app.world import MARKER, NAME, RENAME, World, graph, prose
from tests.support.github import Faults
from tests.support.postgres import Postgres, execute

RATES = {
    "lost": 0.1,
    "doubled": 0.1,
    "reordered": 0.2,
    "forbidden": 0.003,
    "throttled": 0.002,
    "broken": 0.03,
}
LEASE_SECONDS = 3
SETTLING_SECONDS = 900


@dataclass
class Outcome:
    open_pulls: int
    wrong_at_end: int  # open pull requests whose newest run is missing, unfinished or out of date
    unfinished_runs: int  # on any commit
    harmful_passes: int
    stale_passes: int
    longest_stale_seconds: float
    settled_seconds: float  # after the last change, with GitHub's faults still on
    leaks: int  # log lines and database rows that hold a state value
    kills: int
    deliveries: Counter
    replies: Counter

    def holds(self, period):
        faults = self.wrong_at_end, self.unfinished_runs, self.harmful_passes, self.leaks
        return not any(faults) and self.longest_stale_seconds <= period


class Team:
    """A repository, and the truth about when a rename harms its threads."""

    def __init__(self, repo, threads):
        self.repo, self.threads = repo, threads
        self.pulls = []
        self.renames = set()  # commits
        self.waiting_from = self.waiting_until = math.inf

    def pause(self):
        self._thread = self.threads.pause()
        self.waiting_from = time.monotonic()

    def answer(self):
        self.waiting_until = time.monotonic()
        self.threads.answer(self._thread)

    def harms(self, commit, at):
        return commit in self.renames and self.waiting_from <= at < self.waiting_until

    def open(self, renames):
        self.pulls.append(self.repo.open_pull(_change(renames)))
        self.renames |= {self.pulls[-1].head_sha} if renames else set()

    def stir(self, chance):
        pull = chance.choice(self.pulls)
        action = chance.choices(["push", "recheck", "close", "advance"], [12, 4, 3, 1])[0]
        if pull.state != "open":
            pull.reopen()
        elif action == "push":
            renames = chance.random() < 0.5
            commit = pull.push(_change(renames))
            self.renames |= {commit} if renames else set()
        elif action == "recheck":
            pull.comment("/lgcompat recheck")
        elif action == "close":
            pull.close()
        else:
            self.repo.commit({"NEWS.md": str(chance.random())})

    @property
    def open_pulls(self):
        return [pull for pull in self.pulls if pull.state == "open"]

    def wrong(self):
        def right(pull):
            run, harms = pull.check(NAME), self.harms(pull.head_sha, time.monotonic())
            return run and run.conclusion == ("failure" if harms else "success")

        return sum(not right(pull) for pull in self.open_pulls)

    def unfinished(self):
        last_states = {run.id: run for run in list(self.repo.check_writes)}
        return sum(not run.conclusion for run in last_states.values())

    def harmful_passes(self):
        return sum(
            run.conclusion == "success" and self.harms(run.head_sha, run.written_at)
            for run in self.repo.check_writes
        )

    def passing_renames(self):
        return [
            pull for pull in self.open_pulls if pull.head_sha in self.renames and pull.can_merge
        ]


def _change(renames):
    return (RENAME if renames else graph()) | prose()


class Staleness:
    """Times how long each pass that a new thread made wrong still lets its pull request merge."""

    def __init__(self):
        self.team = None
        self.ended = {}

    def begin(self, team):
        self.team = team
        team.pause()
        self.ended = {(pull, pull.head_sha): None for pull in team.passing_renames()}

    def note_changes(self):
        """A push or a close ends a pass too, and writes nothing on its commit."""
        for (pull, commit), ended in self.ended.items():
            if ended is None and (pull.head_sha != commit or pull.state != "open"):
                self.ended[pull, commit] = time.monotonic()

    def longest(self):
        def end(commit, otherwise):
            writes = [
                run.written_at
                for run in self.team.repo.check_writes
                if run.head_sha == commit
                and run.written_at > self.team.waiting_from
                and run.conclusion != "success"
            ]
            return min([*writes, otherwise or math.inf])

        ends = [end(commit, ended) for (_, commit), ended in self.ended.items()]
        return max(ends, default=self.team.waiting_from) - self.team.waiting_from


def run(directory, *, pulls, seconds, kills, period, seed):
    chance = random.Random(seed)
    with (
        Postgres(synchronous_commit="on") as postgres,
        World(
            directory,
            teams=3,
            DATABASE_URL=postgres.database(),
            LGCOMPAT_RECHECK_SECONDS=str(period),
            LGCOMPAT_LEASE_SECONDS=str(LEASE_SECONDS),
        ) as world,
    ):
        replicas = [world.replica().start(wait=False) for _ in range(2)]
        for replica in replicas:
            replica.wait_until_ready()
        teams = busy, draining, filling = [Team(*world.team()) for _ in range(3)]
        busy.pause()
        draining.pause()
        filling.open(renames=True)  # so that at least one pass goes stale
        untouched = filling.pulls[0]
        untouched.wait_for_check("success", timeout=SETTLING_SECONDS)
        busy.open(renames=True)
        draining.open(renames=True)
        world.github.faults = Faults(seed=seed, **RATES)
        staleness = Staleness()

        def midpoint():
            draining.answer()
            staleness.begin(filling)

        def kill():
            replica = chance.choice(replicas)
            replica.kill()
            replica.start(wait=False)

        def restart_database():
            postgres.stop()
            time.sleep(2)
            postgres.start()

        def open_one():
            chance.choice(teams).open(renames=chance.random() < 0.5)

        def stir():
            chance.choice(teams).stir(chance)
            staleness.note_changes()

        plan = [(0.5, midpoint), (0.25, restart_database)]
        for count, action in ((pulls - 3, open_one), (pulls, stir), (kills, kill)):
            plan += [(chance.random(), action) for _ in range(count)]
        started = time.monotonic()
        for share, action in sorted(plan, key=lambda step: step[0]):
            time.sleep(max(0, started + share * seconds - time.monotonic()))
            action()
            _supervise(replicas)

        stirred = time.monotonic()
        while time.monotonic() < stirred + SETTLING_SECONDS:
            _supervise(replicas)
            with world.github.lock:
                wrong = sum(team.wrong() for team in teams)
                unfinished = sum(team.unfinished() for team in teams)
            if not wrong and not unfinished:
                break
            time.sleep(0.5)
        return Outcome(
            open_pulls=sum(len(team.open_pulls) for team in teams),
            wrong_at_end=wrong,
            unfinished_runs=unfinished,
            harmful_passes=sum(team.harmful_passes() for team in teams),
            stale_passes=len(staleness.ended),
            longest_stale_seconds=round(staleness.longest(), 1),
            settled_seconds=round(time.monotonic() - stirred, 1),
            leaks=_leaks(world.environ["DATABASE_URL"], replicas),
            kills=kills,
            deliveries=Counter(each.status_code for each in world.app.deliveries),
            replies=Counter(each.status for each in world.github.requests),
        )


def _leaks(database, replicas):
    tables = execute(database, "SELECT schemaname, relname FROM pg_stat_user_tables")
    queries = (f"SELECT whole::text FROM {schema}.{table} whole" for schema, table in tables)
    texts = [text for query in queries for (text,) in execute(database, query)]
    texts += (line for replica in replicas for line in replica.log.splitlines())
    return sum(MARKER in text for text in texts)


def _supervise(replicas):
    """As a platform would: one that starts while the database is down exits, and starts again."""
    for replica in replicas:
        if replica.process.poll() is not None:
            replica.start(wait=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pulls", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=300, help="for which changes are made")
    parser.add_argument("--kills", type=int, default=12)
    parser.add_argument("--period", type=float, default=60, help="LGCOMPAT_RECHECK_SECONDS")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        outcome = run(Path(directory), **vars(arguments))
    for name, value in vars(outcome).items():
        shown = dict(sorted(value.items())) if isinstance(value, Counter) else value
        print(f"{name.replace('_', ' ')}: {shown}")
    sys.exit(0 if outcome.holds(arguments.period) else 1)


if __name__ == "__main__":
    main()
