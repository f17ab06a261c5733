"""The App's tests trust the stand-in's answer to "can this merge?", so it is tested too."""

import pytest

from tests.support.github import MergeRefused


def conclude(api, head, conclusion, name="gate"):
    body = {"name": name, "head_sha": head.head_sha, "conclusion": conclusion}
    api.post("/check-runs", json=body | {"details_url": "https://example.com"}).raise_for_status()


@pytest.mark.parametrize(
    ("conclusion", "merges"),
    [("success", True), ("neutral", True), ("failure", False), ("action_required", False)],
)
def test_the_newest_run_decides(repo, api, conclusion, merges):
    pull = repo.open_pull({"graph.py": "two\n"})
    assert not pull.can_merge
    conclude(api, pull, "failure" if merges else "success")
    conclude(api, pull, conclusion)
    assert pull.can_merge is merges


def test_a_pass_belongs_to_one_commit_and_one_app(github, repo, api, client):
    pull = repo.open_pull({"graph.py": "two\n"})
    conclude(api, pull, "success")
    assert repo.open_pull(head=pull.head_sha).can_merge

    pull.push({"graph.py": "three\n"})
    other = github.create_app("other")
    other.install(repo)
    conclude(client(other, repo), pull, "success")
    with pytest.raises(MergeRefused, match="is expected"):
        pull.merge()


def test_a_merge_joins_both_sides_and_can_leave_others_in_conflict(repo, api):
    first, second = (repo.open_pull({"graph.py": text}) for text in ("two\n", "three\n"))
    conclude(api, first, "success")
    conclude(api, second, "success")
    repo.commit({"docs/a.md": "b\n"})
    first.merge()
    assert [repo.git.read(f"main:{path}")[2] for path in ("graph.py", "docs/a.md")] == [
        b"two\n",
        b"b\n",
    ]
    assert second.blockers == ["This branch has conflicts that must be resolved."]


def test_a_stacked_pull_request_is_held_to_the_rules_of_the_stacks_base(repo, api):
    low = repo.open_pull({"a.py": ""})
    top = repo.open_pull({"b.py": ""}, base=low.branch)
    assert top.can_merge
    repo.stack(low, top)
    assert not top.can_merge
    assert api.get(f"/pulls/{top.number}").json()["stack"]["base"]["ref"] == "main"
    assert api.get("/pulls").json()[0]["stack"]["base"]["ref"] == "main"


def test_a_queue_entry_builds_on_the_one_before_and_lands_it(repo, api):
    pulls = [repo.open_pull({name: ""}) for name in ("a.py", "b.py", "c.py")]
    for pull in pulls:
        conclude(api, pull, "success")
    first, second, third = (pull.enqueue() for pull in pulls)
    assert (third.base_sha, third.can_merge) == (second.head_sha, False)

    [rebuilt] = second.destroy()
    refs = api.get("/git/matching-refs/heads/gh-readonly-queue/").json()
    assert [ref["ref"] for ref in refs] == [first.head_ref, rebuilt.head_ref]
    conclude(api, rebuilt, "success")
    assert rebuilt.merge() == repo.tip()
    assert [pull.merged for pull in pulls] == [True, False, True]


def test_an_approved_deployment_becomes_the_live_one(repo, api):
    repo.record_deployment("production", "main")
    repo.commit({"graph.py": "two\n"})
    deploy = repo.deploy("production")
    review = {"environment_name": "production", "state": "approved", "comment": "Safe."}
    path = f"/actions/runs/{deploy.run_id}/deployment_protection_rule"
    assert [api.post(path, json=review).status_code for _ in range(2)] == [204, 422]

    listed = api.get("/deployments", params={"environment": "production"}).json()
    states = [api.get(each["statuses_url"]).json()[0]["state"] for each in listed]
    assert (deploy.wait_for_review(), states) == ("approved", ["success", "inactive"])
