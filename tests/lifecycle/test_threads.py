"""`lgcompat threads`, on real threads."""

import asyncio
import csv
import io
import json
import shutil

import pytest

from tests.lifecycle.project import (
    ALIASED,
    FIRST,
    POLICY,
    RENAMED,
    Project,
    adding,
    ago,
    marking,
)

NESTED = FIRST.replace(
    "graph = builder.compile()\n",
    """\
inner = builder.compile()
outer = StateGraph(State)
outer.add_node("case", inner)
outer.add_edge(START, "case")
graph = outer.compile()
""",
)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("busy"))
    project.start(FIRST, "old-1", "old-2", "done")
    project.answer(FIRST, "done")
    project.start(ALIASED, "new", coupon="SAVE")
    with pytest.raises(KeyError), project.running(ALIASED) as graph:
        graph.invoke({"coupon": ""}, {"configurable": {"thread_id": "broken"}})
    return project.merge(FIRST, 60).merge(ALIASED, 3)


def listed(project, *flags, env=None):
    result = project.run("threads", "--format", "json", *flags, env=env)
    assert result.code == 0, result
    return result.json


def deprecation(project):
    [found] = listed(project)["deprecations"]
    return found


def test_the_table_has_who_is_where_and_each_deprecation(busy):
    lines = [" ".join(line.split()) for line in busy.run("threads").out.splitlines()]
    assert lines[0] == "GRAPH NODE STATE THREADS OLDEST NEWEST IDS"
    assert [line.split()[:4] for line in lines[1:4]] == [
        ["refunds", "approve", "failed", "1"],
        ["refunds", "approve", "paused", "1"],
        ["refunds", "review", "paused", "2"],
    ]
    assert lines[3].endswith("old-1, old-2")
    assert lines[5].startswith("The node `review` of `refunds` is deprecated, in favour of")
    assert lines[6:8] == [f"It is old enough on {ago(-11).date()}.", "2 threads depend on it."]
    assert lines[-1] == "4 threads."


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("--node review", ["old-1", "old-2"]),
        ("--node review --node approve --status paused", ["old-1", "old-2", "new"]),
        ("--key coupon", ["new"]),
        ("--status failed", ["broken"]),
        ("--status finished --key decision", ["done"]),
    ],
)
def test_filters(busy, flags, ids):
    assert [thread["id"] for thread in listed(busy, *flags.split())["threads"]] == ids


def test_a_thread_has_a_place_and_a_history(busy):
    [thread] = listed(busy, "--thread", "done")["threads"]
    assert [step["nodes"] for step in thread["history"]] == [["__start__"], ["review"], ["pay"], []]
    assert (
        "`old-1` of `refunds` on `prod` is paused at `review`" in busy.run("threads", "old-1").out
    )
    absent = busy.run("threads", "old-1", "--thread", "old-3")
    assert (absent.code, "no thread `old-3`" in absent.err) == (2, True)


def test_ids_stay_out_of_a_public_log(busy):
    for format in "text", "json", "csv":
        out = busy.run("threads", "--format", format, env={"GITHUB_ACTIONS": "true"}).out
        assert "review" in out
        assert "old-1" not in out
        assert "threads.db" not in out


def test_an_id_like_a_formula_stays_text_in_csv(project):
    formulas = ['=HYPERLINK("x","y")', "+1", "-1", "@A1", "\t=1", "\r\n=1", "\uff1d1"]
    project.merge(FIRST).start(FIRST, *formulas, 'a,"b"')
    rows = list(csv.DictReader(io.StringIO(project.run("threads", "--format", "csv").out)))
    assert [row["id"][0] for row in rows] == ["'"] * len(formulas) + ["a"]
    assert (rows[0]["id"], rows[-1]["id"]) == (f"'{formulas[0]}", 'a,"b"')
    assert {(row["graph"], row["nodes"], row["state"]) for row in rows} == {
        ("refunds", "review", "paused")
    }
    assert [thread["id"] for thread in listed(project)["threads"]][:-1] == formulas


def test_a_node_in_a_subgraph_goes_by_its_path(project):
    source = marking(NESTED, 'builder.add_node("review"', "deprecated")
    project.merge(source, 30).start(source, "inside")
    found = listed(project, "--node", "review")
    assert [thread["nodes"] for thread in found["threads"]] == [["case/review"]]
    assert [(d["name"], d["threads"]) for d in found["deprecations"]] == [("case/review", 1)]


def test_a_breakpoint_is_a_pause_and_no_repository_is_needed(project):
    source = FIRST.replace("compile()", 'compile(interrupt_before=["review"])')
    project.merge(source).start(source, "stopped")
    shutil.rmtree(project.repo.path / ".git")
    assert [(t["state"], t["nodes"]) for t in listed(project)["threads"]] == [
        ("paused", ["review"])
    ]
    (project.repo.path / "graph.py").unlink()
    assert [thread["nodes"] for thread in listed(project)["threads"]] == [["review"]]


def test_watching_ends_with_the_drain_and_not_with_an_outage(project, tmp_path, monkeypatch):
    project.merge(ALIASED, 30).start(FIRST, "a", "b")
    file, away, sleep = tmp_path / "threads.db", tmp_path / "away", asyncio.sleep
    events = [
        lambda: project.answer(ALIASED, "a"),
        lambda: file.rename(away),
        lambda: (away.rename(file), project.answer(ALIASED, "b")),
    ]

    async def meanwhile(seconds):
        return events.pop(0)() if seconds == 30 else await sleep(seconds)

    monkeypatch.setattr(asyncio, "sleep", meanwhile)
    result = project.run("threads", "--node", "review", "--watch", "--format", "json")
    looks = list(map(json.loads, result.out.splitlines()))
    assert [(len(look["threads"]), look["complete"]) for look in looks] == [
        (2, True),
        (1, True),
        (0, False),
        (0, True),
    ]
    assert [look["deprecations"][0]["can_go"] for look in looks] == [False, False, False, True]
    assert result.code == 0


def test_a_mistyped_node_is_no_drain(busy):
    result = busy.run("threads", "--node", "reveiw", "--watch")
    assert (result.code, "did you mean `review`?" in result.err) == (2, True)


def test_a_deployment_out_of_sight_is_no_drain(project):
    project.merge(ALIASED, 30, "deployments: {prod: {canary: absent}}")
    assert project.run("threads").code == 2
    project.start(ALIASED, "new")
    result = project.run("threads")
    assert (result.code, "canary" in result.err) == (3, True)
    assert "Its threads were not checked." in result.out


def test_a_mark_that_is_not_merged_has_no_age(project):
    project.merge(FIRST, 30).start(FIRST, "done")
    project.repo.write({"graph.py": ALIASED})
    assert deprecation(project)["obstacles"] == [
        "Its mark has not reached the target branch.",
        "It is still in use: the start routes to it.",
        "1 thread depends on it.",
    ]


def test_a_deployment_on_older_code_keeps_a_node(project):
    project.merge(FIRST, 60).repo.git("tag", "v1")
    project.merge(ALIASED, 30).start(FIRST, "done")
    project.answer(FIRST, "done")
    assert deprecation(project)["can_go"]
    project.repo.commit({POLICY: "deployments: {prod: {deployed: v1}}"})
    assert deprecation(project)["obstacles"] == ["It is still in use: the start routes to it."]


def test_a_thread_upstream_in_a_retired_stretch_keeps_a_node(project):
    stretch = (
        'builder.add_node("review", ask)',
        'builder.add_node("audit", pay)  # lgcompat: deprecated',
        'builder.add_edge("review", "audit")',
    )
    project.merge(adding(RENAMED, *stretch), 30, "rules: {node-removed: off}").start(FIRST, "old")
    assert deprecation(project)["obstacles"] == ["1 thread depends on it."]


def test_a_key_goes_once_only_a_fallback_reads_it_and_no_thread_holds_it(project):
    source = marking(FIRST, "coupon:", "deprecated use=order")
    reading = source.replace("return {}", 'return {"decision": state.get("coupon")}')
    project.merge(reading, 30).start(FIRST, "holds", coupon="SAVE")
    project.start(FIRST, "empty", coupon="")
    obstacles = ["It is still in use: `pay` reads it.", "1 thread depends on it."]
    assert deprecation(project)["obstacles"] == obstacles
    carried = 'state.get("order", state.get("coupon")), "coupon": None'
    fallback = reading.replace('state.get("coupon")', carried)
    project.merge(fallback).answer(fallback, "holds")
    assert deprecation(project)["can_go"]


def test_a_graph_goes_once_its_threads_have_finished(project):
    project.merge(marking(FIRST, "graph =", "deprecated use=returns"), 30).start(FIRST, "old")
    found = deprecation(project)
    assert (found["kind"], found["threads"], found["can_go"]) == ("graph", 1, False)
    project.answer(FIRST, "old")
    assert deprecation(project)["can_go"]
