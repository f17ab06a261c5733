"""Opens the store that a deployment's URL names. Each driver is imported only when it is used."""

from contextlib import AbstractAsyncContextManager
from importlib import import_module

from lgcompat.deployments.config import variable
from lgcompat.deployments.store import Connect, Deployment, Store
from lgcompat.errors import Refusal

_DRIVERS = {
    "http": "server.store",
    "https": "server.store",
    "postgresql": "sql.postgres",
    "sqlite": "sql.sqlite",
}


def connect(deployment: Deployment) -> AbstractAsyncContextManager[Store]:
    driver = _DRIVERS.get(deployment.url.partition("://")[0])
    if driver is None:
        raise Refusal(
            f"Its URL is empty: set {variable(deployment.name, 'URL')} (CI leaves secrets empty"
            " on pull requests from forks)."
        )
    opened: Connect = import_module(f"{__package__}.{driver}").connect
    return opened(deployment)
