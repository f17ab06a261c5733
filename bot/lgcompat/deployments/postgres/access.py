"""From a URL as people have it to libpq's settings, and from the driver's errors to their cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from lgcompat.deployments import limits
from lgcompat.deployments.scanning import too_slow
from lgcompat.errors import Refusal

# Parameters of Prisma, JDBC, asyncpg and Supabase, which libpq would refuse.
_SCHEMA = ("schema", "currentSchema", "search_path")
_IGNORED = (
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "prepared_statement_cache_size",
    "supa",
)
_SSL = {"true": "require", "false": "disable"}

# libpq's messages name the host and the user, so only what they mean is passed on.
_CAUSES = {
    r"password authentication failed|SASL auth|wrong password": (
        "The database refused the password: check the user and password in the URL."
    ),
    r"no password supplied": "The database wants a password: add it to the URL.",
    r"role .* (does not exist|is not permitted)": "The user may not log in: check it in the URL.",
    r"database .* does not exist": "The database does not exist: check its name in the URL.",
    r"pg_hba\.conf": "The database does not admit this machine: check pg_hba.conf and sslmode.",
    r"row-level security": (
        "Row-level security may hide checkpoints behind a view: give BYPASSRLS to its owner, or to"
        " the role if the view is `security_invoker`."
    ),
    r"permission denied": "The role is denied access: grant it CONNECT, USAGE and SELECT.",
    r"too many|connection slots": "The database has no connection to spare: try again.",
    r"resolve host|translate host": "The database's host is not known: check the URL.",
    r"Connection refused|No such file|unreachable|No route|timeout expired": (
        "The database cannot be reached: check that it is running, and its host and port."
    ),
    r"closed|terminat|connection is lost|EOF|reset by peer|consuming input|shutting down": (
        "The connection to the database was cut: try again."
    ),
    r"conflict with recovery": "The replica cancelled the query to catch up: try again.",
    r"SSL|certificate": "TLS with the database failed: check sslmode and the certificates.",
}


@dataclass(frozen=True)
class ConnectionTarget:
    conninfo: str = field(repr=False)
    schema: str
    address: str


def target(url: str) -> ConnectionTarget:
    location, _, query = url.partition("?")
    authority, slash, database = location.removeprefix("postgresql://").partition("/")
    # libpq would take what follows an @ in the password for the host, and look it up.
    authority = authority.replace("@", "%40", max(authority.count("@") - 1, 0))
    schema, kept = "", []
    for parameter in filter(None, query.split("&")):
        key, _, value = parameter.partition("=")
        if key in _SCHEMA:
            schema = unquote(value).partition(",")[0]
        elif key == "ssl":
            kept.append(f"sslmode={_SSL.get(value.lower(), value)}")
        elif key not in _IGNORED:
            kept.append(f"{key}={value.replace('=', '%3D')}")
    try:
        if "@" in database:  # a slash in the password has cut the URL in the wrong place
            raise ValueError
        given = conninfo_to_dict(f"postgresql://{authority}{slash}{database}?{'&'.join(kept)}")
    except (psycopg.Error, ValueError):
        raise Refusal(
            "The PostgreSQL URL is not valid: check its parameters, and percent-encode any"
            " % / or ? in the password."
        ) from None
    defaults = {"connect_timeout": str(limits.CONNECT_SECONDS), "application_name": "lgcompat"}
    conninfo = make_conninfo("", **defaults | given | {"client_encoding": "UTF8"})
    return ConnectionTarget(
        conninfo, schema, f"postgresql://{authority.rpartition('@')[2]}{slash}{database}"
    )


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.QueryCanceled:
        raise too_slow() from None
    except psycopg.Error as error:
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, str(error)))
        unknown = f"The database could not be read ({type(error).__name__}): check its log."
        raise Refusal(next(causes, unknown)) from None
