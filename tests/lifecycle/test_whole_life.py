"""A rename from red to green to gone, on a real Agent Server."""

from tests.lifecycle.project import FIRST, SECRET, ago, finding, levels
from tests.support.agent_server import AgentServer

PAYING = FIRST.replace("    return {}", '    return {"coupon": "paid: " + state["decision"]}')
RENAMED = PAYING.replace('"review"', '"approve"')


def test_the_whole_life_of_a_node(project):
    repo = project.merge(PAYING, 60, "rules: {removed-early: error}").repo
    with AgentServer(repo.path) as server:
        env = {"LGCOMPAT_DEPLOYMENT_PROD_URL": server.url}

        def start():
            return server.drive("refunds", [{"input": {"order": SECRET}}])

        def finish(thread):
            return server.client.runs.wait(thread, "refunds", command={"resume": "yes"})["coupon"]

        def look(*flags):
            return project.run("threads", "--format", "json", *flags, env=env).json

        old = start()
        red = project.check(RENAMED, env=env)
        assert red["verdict"] == "blocked"
        assert [thread["id"] for thread in finding(red, "node-removed")["threads"]] == [old]

        assert project.run("fix").code == 0
        fixed = (repo.path / "graph.py").read_text()
        green = project.check(fixed, env=env)
        assert green["verdict"] == "clear"
        assert levels(green) == {
            "one-way:refunds/approve": "warning",
            "removal-announced:refunds/review": "notice",
        }

        repo.commit(when=ago(15))  # merged and deployed, and then two weeks pass
        server.redeploy(repo.path)
        new = start()
        draining = look()
        assert {t["id"]: t["nodes"] for t in draining["threads"]} == {
            old: ["review"],
            new: ["approve"],
        }
        assert draining["deprecations"][0]["obstacles"] == ["1 thread depends on it."]
        assert project.check(RENAMED, "--thread", old, env=env)["verdict"] == "blocked"
        assert project.check(RENAMED, "--thread", new, env=env)["verdict"] == "clear"

        assert (finish(old), finish(new)) == ("paid: yes", "paid: yes")
        history = look("--thread", old)["threads"][0]["history"]
        assert [step["nodes"] for step in history] == [["__start__"], ["review"], ["pay"], []]
        waiting = start()
        assert "It can go" in project.run("threads", "--node", "review", "--watch", env=env).out

        removal = project.check(RENAMED, env=env)
        assert removal["verdict"] == "clear"
        assert levels(removal) == {"node-removed:refunds/review": "notice"}
        repo.commit()
        server.redeploy(repo.path)
        assert finish(waiting) == "paid: yes"
