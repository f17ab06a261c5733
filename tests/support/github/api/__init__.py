"""The HTTP side of the stand-in. Each module holds the endpoints of one topic."""

from functools import partial

from aiohttp import web

from tests.support.github.api import apps, checks, contents, graphql, pages, pulls, repos, workflows
from tests.support.github.api.serving import serve, unknown


def application(github):
    server = web.Application(client_max_size=25 * 1024**2)
    prefix = github.api_url.removeprefix(github.url)
    # `contents` comes last, since its `commits/{ref}` would swallow `commits/{ref}/pulls`.
    for topic in (apps, checks, pulls, repos, workflows, contents):
        for endpoint in topic.routes:
            handler = partial(serve, github, endpoint)
            server.router.add_route(endpoint.method, prefix + endpoint.path, handler)
    path = github.graphql_url.removeprefix(github.url)
    server.router.add_post(path, partial(serve, github, graphql.ENDPOINT))
    server.router.add_get("/storage/{id}", partial(workflows.storage, github))
    server.add_routes(pages.routes(github))
    server.router.add_route("*", "/{path:.*}", partial(unknown, github))
    return server
