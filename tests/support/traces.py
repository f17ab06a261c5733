"""A stand-in for LangSmith, built from the source of its client, which has not met the service.

Requests and replies are checked against the client's own types. Defaults, limits, filter syntax
and the status 501 follow the docstring of `runs.query`.
"""

import json
import re
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args
from urllib.parse import parse_qs, urlsplit

from langsmith.schemas import TracerSession
from langsmith.types.run import Run
from langsmith.types.run_query_v2_params import RunQueryV2Params
from langsmith.types.run_select_field import RunSelectField

KEY = "lsv2_pt_made_up_for_the_tests"


class Rejected(Exception):
    """With a status."""


class LangSmith:
    def __init__(self, project):
        self.project = TracerSession(
            id=uuid.uuid4(), tenant_id=uuid.uuid4(), name=project, reference_dataset_id=None
        )
        self.runs, self.queries = [], []
        self.legacy = False  # like a self-hosted server that knows only the older filters
        self.fault = None  # a status for every query

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def record(self, name, start_time, inputs=None):
        run = Run(id=str(uuid.uuid4()), name=name, start_time=start_time, inputs=inputs)
        self.runs.append(run)

    def answer(self, method, url, key, body):
        if key != KEY:
            raise Rejected(401)
        match method, url.path:
            case "GET", "/info":
                return {"version": "0.16.0"}
            case "GET", "/sessions":
                named = parse_qs(url.query)["name"] == [self.project.name]
                return [self.project.model_dump(mode="json")] if named else []
            case "POST", "/api/v2/runs/query":
                return self._query(json.loads(body))
        raise Rejected(404)

    def _query(self, query):
        self.queries.append(query)
        if self.fault:
            raise Rejected(self.fault)
        now, size = datetime.now(UTC), query.get("page_size", 100)
        yesterday = (now - timedelta(days=1)).isoformat()
        since = datetime.fromisoformat(query.get("min_start_time", yesterday))
        selects = set(query.get("selects", ["ID"]))
        if not (
            query.keys() <= RunQueryV2Params.__annotations__.keys()
            and selects <= set(get_args(RunSelectField))
            and query["project_ids"] == [str(self.project.id)]
            and 1 <= size <= 1000
            and now - since <= timedelta(days=401)
        ):
            raise Rejected(400)
        name = self._name(query["filter"]) if "filter" in query else None
        runs = [run for run in self.runs if run.start_time >= since and name in (None, run.name)]
        start, fields = int(query.get("cursor", 0)), {field.lower() for field in selects}
        return {
            "items": [run.model_dump(mode="json", include=fields) for run in runs[start:][:size]],
            "next_cursor": str(start + size) if start + size < len(runs) else None,
        }

    def _name(self, filter):
        if self.legacy and not filter.startswith("eq("):
            raise Rejected(501)
        syntax = r'eq\(name, (".*")\)' if self.legacy else r'name:(".*")'
        if not (match := re.fullmatch(syntax, filter)):
            raise Rejected(400)
        return json.loads(match[1])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        asked = self.command, urlsplit(self.path), self.headers.get("x-api-key"), body
        try:
            status, reply = 200, self.server.service.answer(*asked)
        except Rejected as rejection:
            status, reply = rejection.args[0], {"detail": "words of the service"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
