"""Deployments as an operator names them: in the environment, or as `[NAME=]URL` arguments."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal

PREFIX = "LGCOMPAT_DEPLOYMENT_"
UNNAMED = "default"

_VARIABLE = re.compile(
    rf"{PREFIX}(?:(\w+?)_)??(URL|API_KEY|HEADERS|REPOS|TRACES_(?:PROJECT|KEY|ENDPOINT))"
)
_NAMED_URL = re.compile(r"([\w-]+)=(.*)", re.DOTALL)
# SQLAlchemy adds the driver to the scheme, as in postgresql+psycopg://.
_URL = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]*)(\+\w+)?://(.+)", re.IGNORECASE)
_SCHEMES = {
    "http": "http",
    "https": "https",
    "mongodb": "mongodb",
    "mongodb+srv": "mongodb+srv",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_REPOSITORY = re.compile(r"[\w.-]+/(?:[\w.-]+|\*)")


def configured(environ: Mapping[str, str], urls: Sequence[str] = ()) -> list[Deployment]:
    """The environment's deployments and the arguments', or a Refusal that lists every problem.

    An argument takes the key and headers set for its name. An empty URL, which is what a missing
    CI secret looks like, still makes a deployment: dropping it would let a change pass unasked.
    """
    problems: list[str] = []
    settings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for variable, value in sorted(environ.items()):
        if match := _VARIABLE.fullmatch(variable):
            settings[(match[1] or UNNAMED).lower()][match[2]] = _unquoted(value)
        elif variable.startswith(PREFIX):
            problems.append(
                f"{variable} must end in _URL, _API_KEY, _HEADERS, _REPOS, _TRACES_PROJECT,"
                " _TRACES_KEY or _TRACES_ENDPOINT."
            )

    given: set[str] = set()
    for argument in map(_unquoted, urls):
        match = _NAMED_URL.fullmatch(argument)
        name, url = (match[1].lower(), match[2]) if match else (_free_name(settings), argument)
        if name in given:
            problems.append(f"Deployment `{name}` is given twice: give each its own name.")
        given.add(name)
        settings[name] = settings.pop(name.replace("-", "_"), {}) | {"URL": _unquoted(url)}

    deployments = []
    for name, values in settings.items():
        try:
            if "URL" in values or any(values.values()):
                deployments.append(_deployment(name, values))
        except Refusal as problem:
            problems.append(str(problem))
    if problems:
        raise Refusal("\n".join(problems))
    return deployments


def variable(name: str, setting: str) -> str:
    return f"{PREFIX}{name.upper().replace('-', '_')}_{setting}"


def _free_name(settings: Mapping[str, Mapping[str, str]]) -> str:
    names = itertools.chain([UNNAMED], (f"{UNNAMED}_{n}" for n in itertools.count(2)))
    return next(name for name in names if "URL" not in settings.get(name, {}))


def _unquoted(value: str) -> str:
    """`docker run --env-file` keeps the quotes, and a pasted secret often ends in a newline."""
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value


def _deployment(name: str, values: Mapping[str, str]) -> Deployment:
    if "URL" not in values:
        raise Refusal(f"Deployment `{name}` has no address: set {variable(name, 'URL')}.")
    api_key = values.get("API_KEY") or None
    if api_key and not _fits_header(api_key):
        raise Refusal(f"{variable(name, 'API_KEY')} must be one line of ASCII: copy it again.")
    return Deployment(
        name,
        _url(name, values["URL"]) if values["URL"] else "",
        api_key,
        _headers(name, values.get("HEADERS", "")),
        _repos(name, values.get("REPOS", "")),
        values.get("TRACES_PROJECT", ""),
        values.get("TRACES_KEY", ""),
        values.get("TRACES_ENDPOINT", ""),
    )


def _url(name: str, text: str) -> str:
    match = _URL.fullmatch(text)
    if not match and "://" not in text and text.endswith((".db", ".sqlite", ".sqlite3")):
        return f"sqlite:///{text}"
    if not match or match[1].lower() not in _SCHEMES:
        raise Refusal(
            f"The URL of deployment `{name}` must start with http:// or https:// (an Agent"
            " Server), postgresql://, mongodb:// or sqlite:///."
        )
    written, rest = match[1].lower(), match[3]
    scheme = _SCHEMES.get(written + (match[2] or "").lower(), _SCHEMES[written])
    if scheme == "sqlite" and not rest.startswith("/"):
        rest = f"/{rest}"
    location, mark, query = rest.partition("?")
    return f"{scheme}://{location.rstrip('/') or location}{mark}{query}"


def _headers(name: str, text: str) -> dict[str, str]:
    refusal = Refusal(
        f"{variable(name, 'HEADERS')} must be a JSON object of strings, or one `Name: value`"
        " to a line."
    )
    try:
        lines = (line.split(":", 1) for line in text.splitlines() if line.strip())
        headers = json.loads(text) if text.startswith("{") else dict(lines)
    except ValueError:
        raise refusal from None
    if not all(isinstance(value, str) for value in headers.values()):
        raise refusal
    headers = {key.strip().lower(): value.strip() for key, value in headers.items()}
    if not all(_HEADER_NAME.fullmatch(k) and _fits_header(v) for k, v in headers.items()):
        raise refusal
    return headers


def _fits_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _repos(name: str, text: str) -> frozenset[str]:
    repos = frozenset(text.lower().replace(",", " ").split())
    if not all(map(_REPOSITORY.fullmatch, repos)):
        raise Refusal(
            f"{variable(name, 'REPOS')} must list `owner/name` or `owner/*`, with commas between."
        )
    return repos
