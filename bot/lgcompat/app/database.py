"""The App's own tables, on SQLite or PostgreSQL, beside those of DBOS."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sqlalchemy import Engine, RowMapping, create_engine, text
from sqlalchemy.exc import DBAPIError

from lgcompat.errors import Refusal

# Append only: a database's version is the number of these that it has had. Times are seconds
# since the epoch, and lists are JSON.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE lgcompat_checks (
            repository_id BIGINT NOT NULL,
            sha TEXT NOT NULL,
            target TEXT NOT NULL,
            installation BIGINT NOT NULL,
            repository TEXT NOT NULL,
            pulls TEXT NOT NULL,
            live INTEGER NOT NULL,
            begun BIGINT NOT NULL,
            claimed BIGINT NOT NULL DEFAULT 0,
            conclusion TEXT NOT NULL DEFAULT '',
            tip TEXT NOT NULL DEFAULT '',
            due DOUBLE PRECISION,
            created DOUBLE PRECISION NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, sha, target))""",
        """CREATE TABLE lgcompat_pulls (
            repository_id BIGINT NOT NULL,
            pull BIGINT NOT NULL,
            sha TEXT NOT NULL,
            findings TEXT NOT NULL,
            trend TEXT NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, pull))""",
        """CREATE TABLE lgcompat_acceptances (
            repository_id BIGINT NOT NULL,
            pull BIGINT NOT NULL,
            finding TEXT NOT NULL,
            target TEXT NOT NULL,
            comment BIGINT NOT NULL,
            author TEXT NOT NULL,
            reason TEXT NOT NULL,
            until TEXT NOT NULL,
            threads TEXT NOT NULL,
            revoked INTEGER NOT NULL,
            PRIMARY KEY (repository_id, pull, finding))""",
        """CREATE TABLE lgcompat_approvals (
            repository_id BIGINT NOT NULL,
            sha TEXT NOT NULL,
            created DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (repository_id, sha))""",
        "CREATE TABLE lgcompat_replicas (id TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL)",
        "CREATE TABLE lgcompat_marks (name TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL)",
    ),
)
MIGRATION_LOCK = 0x6C67636F6D706174  # "lgcompat"


class Database:
    def __init__(self, url: str) -> None:
        self.shared = not url.startswith("sqlite")  # among replicas
        self.engine: Engine = create_engine(
            url,
            pool_size=3,
            max_overflow=2,
            pool_pre_ping=self.shared,
            hide_parameters=True,
            connect_args={"connect_timeout": 5} if self.shared else {"timeout": 30},
        )
        # The loop's default threads belong to DBOS, which ends them before the lease is returned.
        self._threads = ThreadPoolExecutor(5, "lgcompat-database")

    async def run(self, statement: str, **values: Any) -> list[RowMapping]:
        """One statement in a transaction of its own, with the rows that it returns."""

        def execute() -> list[RowMapping]:
            with self.engine.begin() as connection:
                result = connection.execute(text(statement), values)
                return list(result.mappings()) if result.returns_rows else []

        return await asyncio.get_running_loop().run_in_executor(self._threads, execute)

    def migrate(self) -> None:
        try:
            self._migrate()
        except DBAPIError as error:
            cause = str(error.orig).strip().splitlines()[0]
            raise Refusal(f"The database at DATABASE_URL cannot be used: {cause}") from None

    def _migrate(self) -> None:
        with self.engine.begin() as connection:
            execute = connection.exec_driver_sql
            if self.shared:
                execute(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            else:
                execute("PRAGMA journal_mode = WAL")  # so that readers never hold up a webhook
                execute("BEGIN IMMEDIATE")
            execute("CREATE TABLE IF NOT EXISTS lgcompat_versions (version INTEGER PRIMARY KEY)")
            version = execute("SELECT max(version) FROM lgcompat_versions").scalar() or 0
            if version > len(MIGRATIONS):
                raise Refusal(
                    f"The database is at version {version} and this lgcompat knows only "
                    f"{len(MIGRATIONS)}; run a newer release."
                )
            for number, statements in enumerate(MIGRATIONS[version:], version + 1):
                for statement in statements:
                    execute(statement)
                execute(f"INSERT INTO lgcompat_versions VALUES ({number})")
