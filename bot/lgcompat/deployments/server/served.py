"""What an Agent Server says of the code that it runs."""

import json
from contextlib import suppress
from typing import NamedTuple

from langgraph_sdk.client import LangGraphClient
from xxhash import xxh3_128_hexdigest

from lgcompat.deployments.server.http import Declined, expect, understood
from lgcompat.deployments.server.paging import Json


class Drawing(NamedTuple):
    nodes: frozenset[str]  # at the top level
    names: frozenset[str]  # at every depth
    digest: str  # changes with the graph, and with the server's revision


class Served:
    def __init__(self, client: LangGraphClient, info: Json) -> None:
        self.version = info.get("langgraph_py_version")
        self.drawn: dict[str, Drawing | None] = {}
        self._client, self._info = client, info

    async def drawing(self, graph: str) -> Drawing | None:
        if graph not in self.drawn:
            found = None
            with suppress(Declined), understood():
                reply = await expect(dict, self._client.assistants.get_graph(graph, xray=True))
                paths = [str(node["id"]).split(":") for node in reply["nodes"]]
                found = Drawing(
                    frozenset(path[0] for path in paths if not path[0].startswith("__")),
                    frozenset().union(*paths),
                    xxh3_128_hexdigest(json.dumps([self._info, reply], sort_keys=True).encode()),
                )
            self.drawn[graph] = found
        return self.drawn[graph]
