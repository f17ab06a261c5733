"""The App's settings, from the environment. Every problem is reported at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from lgcompat.deployments.config import configured, variable
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal


def _private_key(value: str) -> str:
    pem = value.strip("\"'").replace("\\n", "\n")  # many platforms hold only one-line variables
    try:
        if "-----BEGIN" not in pem:
            pem = Path(value).read_text()
        key = load_pem_private_key(pem.encode(), password=None)
    except (OSError, ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError("must be the App's RSA key, as PEM text or the path of a .pem file")
    return pem


def site_url(api: str) -> str:
    """Where people use the GitHub that has this REST API."""
    if api.endswith("/api/v3"):
        return api.removesuffix("/api/v3")
    return api.replace("://api.", "://", 1)


def api_url(value: str) -> str:
    """Also takes the address that people see in their browser."""
    url = urlsplit(value.rstrip("/"))
    if url.scheme not in ("http", "https") or not url.hostname or url.username:
        raise ValueError("must be like https://api.github.com or https://HOST/api/v3")
    if url.path or url.hostname.startswith("api."):
        return url.geturl()
    if url.hostname == "github.com" or url.hostname.endswith(".ghe.com"):
        return f"{url.scheme}://api.{url.netloc}"
    return url.geturl() + ("/api/v3" if url.scheme == "https" else "")


def _database_url(value: str) -> str:
    try:
        url = make_url(value)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return value
    raise ValueError("must be postgresql://USER:PASSWORD@HOST/NAME, or sqlite:/// and a path")


class Variables(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    app_id: int = Field(alias="LGCOMPAT_APP_ID", gt=0)
    private_key: Annotated[str, AfterValidator(_private_key)] = Field(
        alias="LGCOMPAT_PRIVATE_KEY", repr=False
    )
    webhook_secret: str = Field(alias="LGCOMPAT_WEBHOOK_SECRET", repr=False)
    github_url: Annotated[str, AfterValidator(api_url)] = Field(
        "https://api.github.com", alias="LGCOMPAT_GITHUB_URL"
    )
    database_url: Annotated[str, AfterValidator(_database_url)] = Field(
        "sqlite:///lgcompat.sqlite", alias="DATABASE_URL", repr=False
    )
    host: str = Field("127.0.0.1", alias="HOST")
    port: int = Field(8080, alias="PORT", ge=0, le=65535)
    workers: int = Field(4, alias="LGCOMPAT_WORKERS", ge=1, le=64)
    recheck_seconds: float = Field(300, alias="LGCOMPAT_RECHECK_SECONDS", ge=1, le=86_400)
    job_seconds: float = Field(600, alias="LGCOMPAT_JOB_SECONDS", ge=1, le=86_400)
    lease_seconds: float = Field(30, alias="LGCOMPAT_LEASE_SECONDS", ge=1, le=3_600)
    drain_seconds: float = Field(20, alias="LGCOMPAT_DRAIN_SECONDS", ge=0, le=3_600)


@dataclass(frozen=True)
class Settings:
    variables: Variables
    deployments: tuple[Deployment, ...] = field(repr=False)

    def granted(self, repository: str) -> list[Deployment]:
        """The only deployments that this repository may reach, or even know of."""
        name = repository.lower()
        patterns = {name, name.partition("/")[0] + "/*"}
        return [deployment for deployment in self.deployments if deployment.repos & patterns]

    def secrets(self) -> set[str]:
        """What must be kept out of the logs, even when a library writes it."""
        found = {self.variables.webhook_secret, make_url(self.variables.database_url).password}
        for deployment in self.deployments:
            password = urlsplit(deployment.url).password or ""
            found |= {password, unquote(password), deployment.api_key, deployment.traces_key}
            found |= set(deployment.headers.values())
        return {secret for secret in found if secret}


def load(environ: Mapping[str, str]) -> Settings:
    problems: list[str] = []
    try:
        variables = Variables.model_validate(
            {name: value.strip() for name, value in environ.items() if value.strip()}
        )
    except ValidationError as invalid:
        for error in invalid.errors():
            why = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            why = "is not set; `lgcompat setup` writes it" if error["type"] == "missing" else why
            problems.append(f"{error['loc'][0]} {why}.")
    deployments: list[Deployment] = []
    try:
        deployments = configured(environ)
    except Refusal as refusal:
        problems.extend(str(refusal).splitlines())
    for deployment in deployments:
        if not deployment.repos:
            repos = variable(deployment.name, "REPOS")
            problems.append(f"{repos} is not set: list who may use it, as owner/name or owner/*.")
        if not deployment.url:
            problems.append(f"{variable(deployment.name, 'URL')} is empty.")
    if problems:
        raise Refusal("\n".join(problems))
    return Settings(variables, tuple(deployments))
