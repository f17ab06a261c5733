"""Fuzzes the checkpoint decoder: `python -m benchmarks.fuzz.decoder -max_total_time=600`.

Needs `pip install atheris`. Other arguments go to libFuzzer.

Random bytes seldom get past the outer layer, so each input is a list of edits to the rows of a real
thread: a part is replaced by another value or dropped, or its bytes are overwritten.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import atheris
import msgpack

with atheris.instrument_imports(include=["lgcompat.deployments"]):
    from lgcompat.deployments.checkpoints.threads import step
    from lgcompat.deployments.sqlite import database as sqlite

from lgcompat.deployments.store import Query
from lgcompat_rules.simulate.position import names_in, signature
from tests.deployments import old_formats
from tests.deployments.reading import EVERYTHING
from tests.deployments.zoo.threads import fill

WORDS = (
    *("__start__", "__interrupt__", "__resume__", "__error__", "__return__", "__pregel_tasks"),
    *("branch:to:review", "join:a+b:c", "start:a", "review", "outer:1|2", "~__pregel_pull, a"),
    *("~__pregel_push, 0000000001", "00000000-0000-0000-0000-000000000000", "update", "json", ""),
    *("lc", "type", "constructor", "id", "value", "node", "ns", "builtins", "set", "uuid", "UUID"),
    *("datetime", "time", "date", "timedelta", "decimal", "Decimal", "0001-01-01T00:00+23:00"),
)
KEY = "thread_id, checkpoint_ns, checkpoint_id"
COLUMNS = {
    "checkpoints": f"{KEY}, type, checkpoint, metadata",
    "writes": f"{KEY}, task_id, idx, channel, type, value, task_path",
}


def real_threads(scratch):
    """Of every format, as the latest rows of each table."""
    fill(f"sqlite:///{scratch}/zoo.db")
    for dump in Path(old_formats.__file__).parent.glob("*.sqlite.sql"):
        with closing(sqlite3.connect(f"{scratch}/{dump.stem}.db")) as old:
            old.executescript(f"{dump.read_text()} ALTER TABLE writes ADD task_path DEFAULT ''")
    latest = """checkpoint_id IN (
        SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ? GROUP BY checkpoint_ns)"""
    for file in sorted(Path(scratch).glob("*.db")):
        with closing(sqlite3.connect(file)) as database:
            for id in database.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall():
                yield {
                    table: list(database.execute(f"SELECT {names} FROM {table} WHERE {latest}", id))
                    for table, names in COLUMNS.items()
                }


def pick(choices, options):
    return choices.PickValueInList(list(options))


def anything(choices, depth=0):
    def some():
        return [anything(choices, depth + 1) for _ in range(choices.ConsumeIntInRange(0, 3))]

    makers = (
        lambda: pick(choices, WORDS),
        lambda: pick(choices, (None, True, False, 0, 1, 2, 3, -1, 2**63 - 1)),
        lambda: choices.ConsumeUnicodeNoSurrogates(6),
        lambda: choices.ConsumeBytes(4),
        choices.ConsumeFloat,
        some,
        lambda: {key(choices): value for value in some()},
        lambda: msgpack.ExtType(choices.ConsumeIntInRange(0, 9), msgpack.packb(some())),
    )
    return pick(choices, makers if depth < 4 else makers[:5])()


def key(choices):
    found = anything(choices, 3)
    return found if isinstance(found, str | bytes | int | float | msgpack.ExtType) else None


def edited(value, choices):
    """With one part changed, at a depth that the fuzzer picks."""
    if choices.ConsumeIntInRange(0, 7) == 7:
        return anything(choices)
    if isinstance(value, msgpack.ExtType):
        return msgpack.ExtType(value.code, edited_bytes(value.data, choices))
    if not value or not isinstance(value, list | dict):
        return anything(choices)
    place = pick(choices, value if isinstance(value, dict) else range(len(value)))
    part = value.pop(place)
    if isinstance(value, list):
        value[place:place] = [edited(part, choices)] * pick(choices, (1, 1, 0, 2))
    elif how := pick(choices, ("edit", "edit", "rename", "")):
        value |= {place: edited(part, choices)} if how == "edit" else {key(choices): part}
    return value


def edited_bytes(data, choices):
    if choices.ConsumeIntInRange(0, 3) < 3:
        with suppress(ValueError, TypeError):
            if data.startswith(b'{"'):
                return json.dumps(edited(json.loads(data), choices)).encode()
            return msgpack.packb(edited(msgpack.unpackb(data, strict_map_key=False), choices))
    at = choices.ConsumeIntInRange(0, len(data))
    return data[:at] + choices.ConsumeBytes(5) + data[at + choices.ConsumeIntInRange(0, 9) :]


def try_one(data):
    choices = atheris.FuzzedDataProvider(data)
    tables = {name: list(map(list, rows)) for name, rows in pick(choices, THREADS).items()}
    rows = [row for rows in tables.values() for row in rows]
    while choices.remaining_bytes():
        row = pick(choices, rows)
        column = choices.ConsumeIntInRange(1, len(row) - 1)
        if isinstance(row[column], bytes):
            row[column] = edited_bytes(row[column], choices)
        else:
            row[column] = pick(choices, WORDS)
    for table, rows in tables.items():
        WRITER.execute(f"DELETE FROM {table}")
        marks = ", ".join("?" for _ in COLUMNS[table].split())
        WRITER.executemany(f"REPLACE INTO {table} ({COLUMNS[table]}) VALUES ({marks})", rows)
    WRITER.commit()

    with READER.snapshot():
        fetched, _ = READER.page(Query(EVERYTHING), None)
        for thread in (decode() for decode in fetched):
            list(map(step, READER.checkpoints(thread.id)))
            # What the gate does with every thread.
            hash(signature(thread.root))
            assert all(isinstance(name, str) for name in names_in(thread.root))
            assert thread.updated is None or thread.updated.astimezone().isoformat()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        THREADS = list(real_threads(scratch))
        WRITER = sqlite3.connect(f"{scratch}/zoo.db")
        WRITER.execute("PRAGMA synchronous = OFF")
        READER = sqlite.SqliteDatabase(f"sqlite:///{scratch}/zoo.db")
        READER.open()
        # Left to itself, libFuzzer would still be trying inputs of a few bytes at the end.
        atheris.Setup([*sys.argv, "-len_control=0"], atheris.instrument_func(try_one))
        atheris.Fuzz()
