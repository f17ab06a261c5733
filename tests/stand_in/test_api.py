import base64
from datetime import UTC, datetime

import httpx
import pytest

from tests.support.github import Submodule, Symlink

NOTE = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
OUTPUT = {"title": "t", "summary": "s"}


@pytest.mark.parametrize(
    "body",
    [
        {"output": OUTPUT | {"summary": "é" * 40_000}},
        {"output": OUTPUT | {"annotations": [NOTE] * 51}},
        {"output": OUTPUT | {"annotations": [NOTE | {"start_line": 0}]}},
        {"output": OUTPUT | {"annotations": [NOTE | {"end_line": 2, "start_column": 1}]}},
        {"output": OUTPUT | {"anotations": []}},
        {"output": {"summary": "s"}},
        {"status": "completed"},
        {"external_id": 7},
    ],
)
def test_a_check_run_past_githubs_limits_is_refused(github, repo, api, body):
    reply = api.post("/check-runs", json={"name": "gate", "head_sha": repo.tip()} | body)
    assert (reply.status_code, len(github.violations), repo.check_writes) == (422, 1, [])
    github.violations.clear()


def test_annotations_add_up_and_a_completed_run_stays_completed(github, repo, api):
    created = api.post("/check-runs", json={"name": "gate", "head_sha": repo.tip()}).json()
    done = {"conclusion": "failure", "output": OUTPUT | {"annotations": [NOTE]}}
    api.patch(created["url"], json=done)
    api.patch(created["url"], json=done | {"status": "completed"})
    assert api.patch(created["url"], json={"status": "in_progress"}).status_code == 422
    github.violations.clear()
    [run] = api.get("/commits/main/check-runs").json()["check_runs"]
    assert (run["status"], run["output"]["annotations_count"]) == ("completed", 2)


def test_a_token_serves_one_installation_until_it_expires(github, app, repo, api, client):
    other = github.create_repo("rival/agents", {"a": ""})
    app.install(other)
    assert api.get(repo.api_url).json()["private"] is True
    assert api.get(other.api_url).status_code == 404
    assert client(app, repo, permissions={"checks": "read"}).get("/pulls").status_code == 403
    github.expire_tokens()
    assert api.get("/pulls").status_code == 401


def test_a_jwt_must_be_the_apps_own_and_short_lived(github, app, client):
    assert client(app).get("/app").json()["slug"] == "lgcompat"
    assert client(app, seconds=700).get("/app").status_code == 401
    assert client(app, seconds=-1).get("/app").status_code == 401
    app.private_key = github.create_app("other").private_key
    assert client(app).get("/app").status_code == 401


def test_trees_and_blobs(github, repo, api):
    repo.commit({"link": Symlink("graph.py"), "lib": Submodule("1" * 40), 'é "x".py': b"\xff"})
    tree = {e["path"]: e for e in api.get("/git/trees/main?recursive=1").json()["tree"]}
    assert [tree[path]["mode"] for path in ("link", "lib", "docs")] == [
        "120000",
        "160000",
        "040000",
    ]
    blob = api.get("/git/blobs/" + tree['é "x".py']["sha"]).json()
    assert base64.b64decode(blob["content"]) == b"\xff"
    github.tree_limit = 2
    assert api.get("/git/trees/main?recursive=1").json()["truncated"]


def test_graphql_cuts_long_text(github, repo, api):
    repo.commit({"long.py": "x" * 600_000})
    query = """query($name: String!) { repository(owner: "acme", name: $name) {
        short: object(expression: "main:graph.py") { ... on Blob { text } }
        long: object(expression: "main:long.py") { ... on Blob { isTruncated } } } }"""
    reply = api.post(github.graphql_url, json={"query": query, "variables": {"name": "agents"}})
    assert reply.json()["data"]["repository"] == {
        "short": {"text": "one\n"},
        "long": {"isTruncated": True},
    }


def test_history_by_path_date_and_comparison(repo, api):
    start = repo.tip()
    pull = repo.open_pull({"new.py": ""}, author="stranger", fork=True)
    docs = repo.commit({"docs/a.md": "b"}, when=datetime(2090, 1, 1, tzinfo=UTC))
    repo.commit({"graph.py": None}, when=datetime(2091, 1, 1, tzinfo=UTC))

    assert [c["sha"] for c in api.get("/commits?path=docs").json()] == [docs, start]
    assert api.get("/commits?until=2090-06-01T00:00:00Z").json()[0]["sha"] == docs
    compared = api.get(f"/compare/main...{pull.head_sha}").json()
    assert (compared["merge_base_commit"]["sha"], compared["status"]) == (start, "diverged")
    assert api.get("/branches/main").json()["commit"]["sha"] == repo.tip()
    assert api.get(f"/pulls/{pull.number}").json()["base"]["sha"] == start


def test_lists_are_paged_and_unchanged_replies_are_304(repo, api):
    for number in range(3):
        repo.open_pull({f"{number}.py": ""})
    first = api.get("/pulls?per_page=2")
    second = api.get(first.links["next"]["url"])
    assert [pull["number"] for pull in first.json() + second.json()] == [3, 2, 1]
    again = api.get("/pulls?per_page=2", headers={"if-none-match": first.headers["etag"]})
    assert again.status_code == 304


def test_roles_comments_and_reactions(repo, api):
    repo.grant("rita", "triage")
    assert api.get("/collaborators/rita/permission").json()["permission"] == "read"
    pull = repo.open_pull({"a.py": ""})
    comment = pull.comment("/lgcompat recheck")
    api.post(f"/issues/comments/{comment.id}/reactions", json={"content": "+1"})
    api.post(f"/issues/{pull.number}/comments", json={"body": "Done."})
    assert (comment.reactions, [reply.body for reply in pull.replies]) == (["+1"], ["Done."])


def test_scripted_failures(github, repo, api):
    github.fail("POST", "/check-runs$", 502, applied=True)
    assert api.post("/check-runs", json={"name": "a", "head_sha": repo.tip()}).status_code == 502
    assert len(repo.check_runs(repo.tip())) == 1

    github.fail("GET", "/pulls$", "disconnect")
    with pytest.raises(httpx.TransportError):
        api.get("/pulls")

    github.fail("GET", "/pulls$", "secondary")
    limited = api.get("/pulls")
    assert (limited.status_code, limited.headers["retry-after"]) == (403, "1")
    github.wait_until(lambda: api.get("/pulls").is_success)
