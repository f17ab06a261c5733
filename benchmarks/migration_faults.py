"""Migrates and undoes under the lock while clients answer, with kills and a database restart.

python -m benchmarks.migration_faults [THREADS]
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import psycopg
from langgraph.types import Command

from benchmarks import migration_project as project
from tests.migrate.recipes import recipe
from tests.support.postgres import Postgres

CLIENTS = 3
RUN_SECONDS = 0.02  # between taking an answer and saving it, where a move could lose it
_MOVED = "SELECT count(*) FROM checkpoints WHERE metadata ? 'lgcompat_migration'"
# Every moved checkpoint of this project has a write, and no write may lack its checkpoint.
_HALF_MOVED = """
    SELECT count(*) FROM checkpoints c FULL JOIN checkpoint_writes w
        USING (thread_id, checkpoint_ns, checkpoint_id)
    WHERE (c.metadata ? 'lgcompat_migration' AND w.task_id IS NULL)
        OR (c.metadata IS NULL AND NOT thread_id = ANY(%s))"""


class Application:
    """It takes the lock and translates ids with the very code that the manual gives."""

    def __init__(self, url, threads, first_question):
        self.url, self._local = url, threading.local()
        self._locked, self._current_id = recipe("locked", "pg_advisory"), recipe("current_id")
        self.graph = project.compiled(project.BOTH, self.printed)
        self.shown = dict.fromkeys(threads, first_question)
        self.paid = defaultdict(list)
        self.answered, self.cut = set(), set()  # `cut`: a run of it lost its connection
        self.counts, self.run_seconds = Counter(), RUN_SECONDS

    def printed(self, word, answers=None):
        if word == "paid":
            self.paid[answers[0].partition(" ")[0]].append(answers)
        else:
            time.sleep(self.run_seconds)

    @contextmanager
    def connection(self):
        if getattr(self._local, "connection", None) is None or self._local.connection.closed:
            self._local.connection = psycopg.connect(self.url, autocommit=True)
        yield self._local.connection

    def answer(self, thread):
        """Answers the question that the thread was last shown, by its id."""
        self.answered.add(thread)
        while True:
            try:
                with self._locked(self.graph, self, thread) as graph:
                    return self._answer(graph, thread)
            except psycopg.OperationalError:
                self.cut.add(thread)
                time.sleep(0.1)

    def _answer(self, graph, thread):
        config, shown = project.config(thread), self.shown[thread]
        id = None
        try:
            id = self._current_id(graph, config, shown.id)
        except LookupError:  # an undo has taken its id back, or a cut run has used the answer
            self.counts["questions shown again"] += 1
            if not (state := graph.get_state(config)).interrupts and state.next:
                graph.invoke(None, config)
        else:
            graph.invoke(Command(resume={id: f"{thread} {shown.value}"}), config)
            self.counts["answers"] += 1
        self.shown[thread] = next(iter(graph.get_state(config).interrupts), None)
        heard = self.shown[thread] is None or self.shown[thread].value != shown.value
        self.counts["answers lost"] += bool(id) and not heard


class Trouble:
    def __init__(self, server, url, command, application, threads):
        self.server, self.url, self.command = server, url, command
        self.application, self.threads = application, threads
        self.done = 0.0  # the share of its threads that the migrator has got through

    def count(self, query, *arguments):
        with psycopg.connect(self.url) as connection:
            return connection.execute(query, arguments or None).fetchone()[0]

    def survive(self, flag, chosen, kills):
        """Runs the migrator to its end, while `chosen` threads are answered at its pace."""
        before = self.count(_MOVED)
        total, waiting = before or len(self.threads), list(chosen)
        self.done, share = 0.0, len(waiting)
        clients = [
            threading.Thread(target=self._client, args=(waiting, share)) for _ in range(CLIENTS)
        ]
        for client in clients:
            client.start()
        for turn in range(1, kills + 3):
            migrator = subprocess.Popen([*self.command, flag, "--lock"], stdout=subprocess.PIPE)
            goal = turn / (kills + 3) / (1 + bool(before)) if turn < kills + 2 else 2
            output = self._watch(migrator, before, total, goal, restart=turn == 2)
            self.application.counts["threads half moved"] += self.count(
                _HALF_MOVED, list(self.application.answered)
            )
        self.done = 1.0
        for client in clients:
            client.join()
        return json.loads(output)

    def _watch(self, migrator, before, total, goal, restart):
        output = []
        reader = threading.Thread(target=lambda: output.append(migrator.communicate()[0]))
        reader.start()
        while reader.is_alive() and self.done < goal:
            reader.join(0.05 if before else 0.2)
            self.done = abs(self.count(_MOVED) - before) / total
        if reader.is_alive():
            self.server.restart() if restart else migrator.kill()
            self.application.counts["restarts" if restart else "kills"] += 1
        reader.join()
        return output[0]

    def _client(self, waiting, share):
        while waiting:
            if 1 - len(waiting) / share > self.done + 0.05:
                time.sleep(0.02)
                continue
            try:
                thread = waiting.pop()
            except IndexError:
                return
            self.application.answer(thread)


def rows_by_thread(url):
    found = defaultdict(set)
    with psycopg.connect(url) as connection:
        for table in project.TABLES:
            for thread, row in connection.execute(f"SELECT thread_id, md5(t::text) FROM {table} t"):
                found[thread].add(row)
    return found


def run(server, root, count, kills):
    """Returns counts. Those of `FAULTS` must be 0."""
    url = server.database()
    threads, question = project.seed(url, count)
    seeded, application = rows_by_thread(url), Application(url, threads, question)
    command = [sys.executable, "-m", "lgcompat", *project.arguments(root, url)]
    trouble, counts = Trouble(server, url, command, application, threads), application.counts

    # The migrator goes down the ids, and the clients follow it closely so that they collide.
    ordered = sorted(threads)
    applied = trouble.survive("--apply", ordered[::2], kills)
    counts["moved"] = trouble.count(_MOVED)
    counts["threads left behind"] = count - counts["moved"] + applied["refused"]
    application.graph = project.compiled(project.NEW, application.printed)
    for thread in ordered[1::8]:
        application.answer(thread)

    application.graph = project.compiled(project.BOTH, application.printed)
    undone = trouble.survive("--undo", ordered[3::8][::-1], kills)
    counts["restored"] = counts["moved"] - trouble.count(_MOVED)
    now = rows_by_thread(url)
    untouched = set(threads) - application.answered
    counts["untouched threads not restored row for row"] = sum(
        seeded[t] != now[t] for t in untouched
    )
    counts["named as having run since"] = undone["refused"]
    counts["threads wrongly named"] = len(
        {t["id"] for t in undone["threads"] if t["reason"]} & untouched
    )

    application.run_seconds = 0
    for thread in threads:
        while application.shown[thread]:
            application.answer(thread)
    for thread in threads:
        payments = application.paid[thread]
        right = [f"{thread} Why?", f"{thread} Approve?"]
        counts["answers lost"] += not payments or any(answers != right for answers in payments)
        cause = "after a cut connection" if thread in application.cut else "for no such cause"
        counts[f"side effects repeated {cause}"] += len(payments) > 1
    return counts


FAULTS = (
    "answers lost",
    "side effects repeated for no such cause",
    "threads half moved",
    "threads left behind",
    "untouched threads not restored row for row",
    "threads wrongly named",
)


def main():
    with Postgres() as server, tempfile.TemporaryDirectory() as root:
        counts = run(server, Path(root), int(sys.argv[1]) if sys.argv[1:] else 2_000, kills=4)
    print("\n".join(f"{count:6,}  {what}" for what, count in sorted(counts.items())))
    sys.exit(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()
