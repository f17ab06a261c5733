"""Opens the database whose threads are to move, or says why they cannot."""

from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.migrate.tables import AGENT_SERVER, SaverTables


def open_tables(deployment: Deployment, writes: bool, locks: bool) -> SaverTables:
    """Without `writes`, the database itself refuses any change."""
    match deployment.url.partition("://")[0]:
        case "postgresql":
            from lgcompat.migrate.postgres import PostgresTables

            return PostgresTables(deployment.url, writes)
        case "sqlite":
            from lgcompat.migrate.sqlite import SqliteTables

            return SqliteTables(deployment.url, writes, locks)
        case "http" | "https":
            raise Refusal(AGENT_SERVER)
    raise Refusal(
        "Only threads in PostgreSQL or SQLite can be moved: give a `postgresql://` or "
        "`sqlite:///` URL, or keep the alias that `lgcompat fix` writes."
    )
