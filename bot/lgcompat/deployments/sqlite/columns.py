"""What the scan and the export both need to know about columns."""

import sqlite3

from lgcompat.deployments import limits


def names(connection: sqlite3.Connection, table: str) -> set[str]:
    found = connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    return {name for (name,) in found}


def bounded(column: str) -> str:
    return f"CASE WHEN length({column}) <= {limits.VALUE_BYTES} THEN CAST({column} AS BLOB) END"
