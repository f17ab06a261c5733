"""What an endpoint is, and what its handler is given."""

from collections.abc import Callable
from dataclasses import dataclass, field

from yarl import URL

from tests.support.github import schemas

REPO = "/repos/{owner}/{repo}"
ANYONE, APP, INSTALLATION = "anyone", "app", "installation"


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    needs: str  # ANYONE, APP (a JWT), INSTALLATION (any token), or a permission: "checks:write"
    handler: Callable
    parameters: tuple[str, ...] = ()


class Routes(list):
    def on(self, method, path, needs, parameters=""):
        def register(handler):
            self.append(Endpoint(method, path, needs, handler, tuple(parameters.split())))
            return handler

        return register


@dataclass
class Call:
    """One request. A handler returns the JSON of its reply, and may set `status`."""

    github: object
    url: URL
    path: dict
    body: object = None
    app: object = None
    token: object = None
    repo: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)

    @property
    def query(self):
        return self.url.query

    @property
    def per_page(self):
        return min(int(self.query.get("per_page", 30)), 100)

    def number(self, name):
        return int(self.path[name])

    def validated(self, schema):
        schemas.check_request(schema, self.body)
        return self.body

    def page(self, items):
        number = int(self.query.get("page", 1))
        if len(items) > number * self.per_page:
            self.link_next(page=number + 1)
        return items[(number - 1) * self.per_page : number * self.per_page]

    def link_next(self, **query):
        self.headers["link"] = f'<{self.url.update_query(query)}>; rel="next"'
