"""Opens the store that a deployment's URL names. Each driver is imported only when it is used."""

from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec

from lgcompat.deployments.config import variable
from lgcompat.deployments.server.memory import Memory
from lgcompat.deployments.store import Deployment, Store
from lgcompat.errors import Refusal


def connect(
    deployment: Deployment, memory: Memory | None = None
) -> AbstractAsyncContextManager[Store]:
    """`memory` lets an Agent Server's next scan pass over the threads that have not moved."""
    match deployment.url.partition("://")[0]:
        case "http" | "https":
            from lgcompat.deployments.server import store

            return store.connect(deployment, memory)
        case "postgresql":
            from lgcompat.deployments.postgres import database as postgres

            return postgres.connect(deployment)
        case "sqlite":
            from lgcompat.deployments.sqlite import database as sqlite

            return sqlite.connect(deployment)
        case "mongodb" | "mongodb+srv":
            if not find_spec("pymongo"):
                raise Refusal("MongoDB needs its driver: run `pip install 'lgcompat[mongodb]'`.")
            from lgcompat.deployments.mongodb import database as mongodb

            return mongodb.connect(deployment)
    raise Refusal(
        f"Its URL is empty: set {variable(deployment.name, 'URL')} (CI leaves secrets empty on"
        " pull requests from forks)."
    )
