"""Traces as evidence: the real client, against the stand-in."""

import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from lgcompat.deployments import traces
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from tests.lifecycle.project import ALIASED, FIRST, SECRET, adding, ago
from tests.support.traces import KEY, LangSmith

# The source cannot rule out that this goes to the deprecated node.
OPEN = adding(ALIASED, 'builder.add_conditional_edges("pay", lambda s: s.get("coupon", END))')


@pytest.fixture
def service():
    with LangSmith("refunds") as service:
        yield service


async def visits(service, node="review", key=KEY, project="refunds"):
    deployment = Deployment(
        "prod", "", traces_project=project, traces_key=key, traces_endpoint=service.url
    )
    return (await traces.visits(deployment, [node], ago(14)))[node]


def status(project, service, key=KEY):
    prefix = "LGCOMPAT_DEPLOYMENT_PROD_TRACES"
    env = {f"{prefix}_PROJECT": "refunds", f"{prefix}_KEY": key, f"{prefix}_ENDPOINT": service.url}
    result = project.run("threads", "--format", "json", env=env)
    assert (result.code, result.err) == (0, "")
    return result.json["deprecations"][0] | {"notes": result.json["notes"]}


async def test_a_real_run_is_counted_by_its_start_alone(service, project):
    collector = RunCollectorCallbackHandler()
    with project.running(FIRST) as graph:
        config = {"configurable": {"thread_id": "t"}, "callbacks": [collector]}
        graph.invoke({"order": SECRET}, config)
    [trace] = collector.traced_runs
    for run in trace, *trace.child_runs:
        service.record(run.name, run.start_time, run.inputs)
    service.record("review", ago(20))
    seen = await visits(service)
    assert (seen.count, seen.last, seen.traced) == (1, trace.child_runs[0].start_time, True)
    assert {field for query in service.queries for field in query.get("selects", ())} == {
        "START_TIME"
    }


@pytest.mark.parametrize("legacy", [False, True])
async def test_any_name_is_counted_over_pages_up_to_a_limit(service, monkeypatch, legacy):
    name, service.legacy = 'révision "2" OR x', legacy
    monkeypatch.setattr(traces, "_PAGE", 2)
    for days in 3, 1, 2, 5, 4:
        service.record(name, ago(days))
    seen = await visits(service, name)
    assert (seen.count, seen.more, seen.last) == (5, False, service.runs[1].start_time)
    monkeypatch.setattr(traces, "MAX_COUNTED", 3)
    assert "over 3 entries" in str(await visits(service, name))


@pytest.mark.parametrize(
    ("given", "fault", "said"),
    [
        ({"key": ""}, None, "Set LGCOMPAT_DEPLOYMENT_PROD_TRACES_KEY"),
        ({"key": "wrong"}, None, "refused the key"),
        ({"project": "refund"}, None, "no such project"),
        ({}, 429, "`RateLimitError`"),
        ({}, 503, "`InternalServerError`"),
    ],
)
async def test_a_failure_names_its_cause_and_no_more(service, monkeypatch, given, fault, said):
    monkeypatch.setenv("LANGSMITH_API_KEY", KEY)  # which is not lgcompat's to use
    service.fault = fault
    with pytest.raises(Refusal, match=said) as refusal:
        await visits(service, **given)
    assert service.url not in str(refusal.value)
    assert "words of the service" not in str(refusal.value)


def test_silence_closes_a_route_that_the_source_leaves_open(project, service):
    project.merge(OPEN, 30).start(OPEN, "new")
    assert not status(project, service)["can_go"]  # nothing is traced at all
    service.record("approve", ago(1))
    assert status(project, service)["can_go"]
    service.record("review", ago(2))
    found = status(project, service)
    assert (found["can_go"], found["reached"], found["traces"]["entries"]) == (False, True, 1)


def test_silence_overrules_neither_a_thread_nor_an_edge(project, service):
    service.record("approve", ago(1))
    project.merge(ALIASED, 30).start(FIRST, "old")
    assert status(project, service)["obstacles"] == ["1 thread depends on it."]
    project.answer(ALIASED, "old")
    project.merge(adding(ALIASED, 'builder.add_edge("pay", "review")'))
    assert status(project, service)["obstacles"] == ["It is still in use: `pay` routes to it."]


def test_an_answer_needs_no_traces(project, service):
    project.merge(ALIASED, 30).start(ALIASED, "new")
    found = status(project, service, key="wrong")
    assert (found["can_go"], found["traces"]) == (True, None)
    assert "were not read" in found["notes"][0]
