"""From a URL to the driver's settings, and from the driver's errors to their cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from bson.errors import BSONError
from pymongo import MongoClient, errors

from lgcompat.deployments import limits
from lgcompat.deployments.scanning import too_slow
from lgcompat.errors import Refusal

# The saver's own arguments, which the URL may carry as parameters.
DATABASE, CHECKPOINTS, WRITES = "db_name", "checkpoint_collection_name", "writes_collection_name"
_UNAUTHORIZED, _WRONG_PASSWORD, _ATLAS = 13, 18, 8000
_INVALID = (
    "The MongoDB URL is not valid: check its parameters, and percent-encode any % : / ? or @ in"
    " the password."
)


@dataclass(frozen=True)
class MongoTarget:
    url: str = field(repr=False)
    address: str
    database: str
    checkpoints: str  # "" for the saver's default
    writes: str


def target(url: str) -> MongoTarget:
    scheme, _, rest = url.partition("://")
    location, _, query = rest.partition("?")
    authority, _, path = location.partition("/")
    if "@" in path or "@" in query.partition("=")[0]:  # the password has cut the URL short
        raise Refusal(_INVALID)
    names, kept = {}, []
    for parameter in filter(None, query.split("&")):
        key, _, value = parameter.partition("=")
        if key in (DATABASE, CHECKPOINTS, WRITES):
            names[key] = unquote(value)
        else:
            kept.append(parameter)
    # The path is where the user is defined, which is often where the data is too.
    default = "checkpointing_db" if path in ("", "admin") else unquote(path)
    database = names.get(DATABASE) or default
    return MongoTarget(
        f"{scheme}://{authority}/{path}?{'&'.join(kept)}".rstrip("?"),
        f"{scheme}://{authority.rpartition('@')[2]}/{database}",
        database,
        names.get(CHECKPOINTS, ""),
        names.get(WRITES, ""),
    )


def client(target: MongoTarget) -> MongoClient[dict[str, Any]]:
    try:
        return MongoClient(
            target.url,
            appname="lgcompat",
            serverSelectionTimeoutMS=limits.CONNECT_SECONDS * 1000,
            connectTimeoutMS=limits.CONNECT_SECONDS * 1000,
            socketTimeoutMS=limits.REQUEST_SECONDS * 1000,
        )
    except (ValueError, OSError, errors.InvalidURI):
        raise Refusal(_INVALID) from None


@contextmanager
def explained() -> Iterator[None]:
    """The driver's messages name hosts and can quote a document, so only the cause is passed on."""
    try:
        yield
    except errors.NetworkTimeout:
        raise too_slow() from None
    except (errors.PyMongoError, BSONError) as error:
        raise Refusal(_cause(error)) from None


def _cause(error: Exception) -> str:
    code, text = getattr(error, "code", None), str(error).lower()
    if code == _WRONG_PASSWORD or (code == _ATLAS and "auth" in text):
        return "The database refused the password: check the user, password and `authSource`."
    if code in (_UNAUTHORIZED, _ATLAS):
        return (
            "The user may not read the checkpoints: log in, with the `read` role on the database."
        )
    if "ssl" in text or "certificate" in text:
        return "TLS with the database failed: check `tls` and the certificates."
    if isinstance(error, errors.ServerSelectionTimeoutError):
        return "The database cannot be reached: check that it is running, and its host and port."
    if isinstance(error, errors.ConnectionFailure | errors.CursorNotFound):
        return "The connection to the database was cut: try again."
    if isinstance(error, errors.InvalidName):
        return "A database or collection cannot have such a name: check the URL."
    if isinstance(error, errors.ConfigurationError):
        return "The database's host is not known, or the URL's options conflict: check the URL."
    if isinstance(error, BSONError):
        return "A document in the database is corrupt: run `validate` on the saver's collections."
    return f"The database could not be read ({type(error).__name__}): check its log."
