import re

from markdown_it import MarkdownIt

from tests.app.world import GRAPH, MARKER, POLICY, RENAME, prose, shown


def test_naming_another_teams_deployment_is_like_naming_none(world):
    _, threads = world.team()
    threads.pause()
    theirs = threads.path.stem
    texts = []
    for owner, name in (("acme", theirs), ("acme", "teamX"), ("rival", theirs)):
        policy = {POLICY: f"deployments: [{name}]\n"}
        repo = world.repository(f"{owner}/curious-about-{name}", policy)
        run = repo.open_pull(RENAME).wait_for_check()
        assert run.conclusion == "action_required"
        text = re.sub(name, "NAME", shown(run), flags=re.IGNORECASE)
        texts.append(re.sub(r"\b[0-9a-f]{7}\b|\d", "", text))  # commits and times
    assert len(set(texts)) == 1


def test_names_and_reasons_stay_text(world):
    node = "a` @acme/all <img src=x> [b](//b.test) **c** #1"
    repo, threads = world.team(node=node)
    threads.pause(node)
    # LangGraph refuses a pipe in a node's name, but only when the new code runs.
    pull = repo.open_pull({"graph.py": GRAPH.format(node="x | @acme/all | y")})
    runs = [pull.wait_for_check("failure")]
    finding = "node-removed:refunds/" + node.replace("`", "'")
    _, reply = world.ask(pull, f"/lgcompat accept `{finding}` @acme/all | <img src=x> **c**")
    runs.append(pull.wait_for_check("success"))

    markdown = MarkdownIt("commonmark").enable("table")
    for text in (reply, *(f"{run.summary}\n\n{run.text or ''}" for run in runs)):
        html = markdown.render(text)
        assert "@acme/all" in html
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
        for live in ("@acme/all", "<img", "b.test", "<strong>c", "#1"):
            assert live not in outside_code


def test_no_state_value_reaches_a_check_run_a_log_or_the_database(world):
    repo, threads = world.team()
    waiting = threads.pause()
    assert MARKER.encode() in b"".join(path.read_bytes() for path in _files(threads.path))
    # pydantic's own message would quote the value that it refuses.
    narrowed = (
        GRAPH.format(node="review")
        .replace("from typing import TypedDict", "from pydantic import BaseModel")
        .replace("TypedDict, total=False", "BaseModel")
        .replace("order: str", "order: int")
    )
    dropped = RENAME["graph.py"].replace("    order: str\n", "")
    for source in (narrowed, dropped):
        pull = repo.open_pull({"graph.py": source})
        assert waiting in shown(pull.wait_for_check("failure"))
    world.ask(pull, "/lgcompat accept key-removed:refunds/order nobody needs it")
    world.ask(pull, "/lgcompat accept node-removed:refunds/review nobody needs it")

    [replica] = world.replicas
    stored = b"".join(path.read_bytes() for path in _files(replica.directory / "lgcompat.sqlite"))
    assert waiting.encode() in stored
    written = [shown(run) for run in repo.check_writes] + [each.body for each in pull.replies]
    for text in (*written, replica.log, stored.decode("latin-1"), replica.get("/metrics").text):
        assert MARKER not in text
        assert world.app.webhook_secret not in text
        assert "ghs_" not in text


def test_logs_name_their_subject_and_metrics_name_no_repository(world):
    repo, _ = world.team()
    pull = repo.open_pull(prose())
    pull.wait_for_check()
    world.settle()
    [replica] = world.replicas
    opened = world.last_delivery("pull_request", "opened")
    name = opened.payload["repository"]["full_name"]
    about = {
        (line["repository"], line["pull"])
        for line in replica.log_lines
        if line.get("delivery") == opened.guid
    }
    assert about == {(name, pull.number)}
    assert replica.metric("lgcompat_checks_total", conclusion="success") >= 1
    assert "acme" not in replica.get("/metrics").text


def _files(database):
    """With its write-ahead log."""
    return database.parent.glob(f"{database.name}*")
