"""Writing moves, against a loop that only loads each thread and puts its next checkpoint."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from benchmarks.measure import Ratio, timed

THREADS = 10_000
PROVED = 100  # one thread in so many: a proof's time is that of the project's own code


def bare_loop(url, threads):
    from langgraph.checkpoint.base import create_checkpoint
    from langgraph.checkpoint.postgres import PostgresSaver

    with PostgresSaver.from_conn_string(url) as saver:
        for thread in threads:
            saved = saver.get_tuple({"configurable": {"thread_id": thread}})
            following = create_checkpoint(saved.checkpoint, None, saved.metadata["step"] + 1)
            saver.put(saved.config, following, saved.metadata, {})


def migrated(server, root, threads):
    """The whole command's seconds without its proofs, those of one proof, and its peak memory."""
    from benchmarks import migration_project as project

    project.seed(url := server.database(), threads)
    command = [
        sys.executable,
        "-m",
        __name__,
        *project.arguments(root, url),
        "--apply",
        "--offline",
    ]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True)
    seconds = time.perf_counter() - start
    assert json.loads(done.stdout)["moved"] == threads
    proofs, megabytes = json.loads(done.stderr.splitlines()[-1])
    return seconds - sum(proofs), sum(proofs) / len(proofs), megabytes


def run():
    from benchmarks import migration_project as project
    from tests.support.postgres import Postgres

    with Postgres() as server, tempfile.TemporaryDirectory() as root:
        *_, fewer = migrated(server, Path(root), THREADS // 10)
        threads, _ = project.seed(url := server.database(), THREADS)
        # Half before and half after, because a shared machine's speed drifts.
        baseline = timed(lambda: bare_loop(url, threads[::2]))
        seconds, proof, megabytes = migrated(server, Path(root), THREADS)
        baseline += timed(lambda: bare_loop(url, threads[1::2]))
    yield Ratio(
        f"Migrating {THREADS:,} threads in PostgreSQL, without the proofs",
        "`get_tuple` and `put` on each",
        seconds,
        baseline,
        1 / 5,
        f"a proof takes {proof:.2f} s; {megabytes} MB at the peak, and {fewer} MB for a tenth",
    )


def migrate_with_sampled_proofs():
    from lgcompat.cli import main
    from lgcompat.migrate.proof import MoveProof, Prover

    prove, turns, proofs = Prover.prove, count(), []

    async def sampled(prover, move):
        if next(turns) % PROVED:
            return MoveProof()
        start = time.perf_counter()
        found = await prove(prover, move)
        proofs.append(time.perf_counter() - start)
        return found

    Prover.prove = sampled
    try:
        main(sys.argv[1:])
    finally:
        # Not `ru_maxrss`, which a process inherits from the one that started it.
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        print(json.dumps([proofs, int(peak) // 1024]), file=sys.stderr)


if __name__ == "__main__":
    migrate_with_sampled_proofs()
