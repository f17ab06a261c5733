"""Two pull requests against examples/payouts that the source cannot decide, and a rehearsal can."""

import runpy
import sys
import tempfile
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

from examples.demo import screen
from examples.demo.story import COUPON, PATIENCE, expect, expect_check, expect_refusal, propose
from tests.action import runner
from tests.support.github.workflows import WorkflowRun

PROJECT = Path(__file__).parents[1] / "payouts"
WORKFLOW = ".github/workflows/lgcompat.yml"
SETTINGS = {
    WORKFLOW: "# Runs the Action with `rehearse: true`.\n",
    ".github/lgcompat.yml": "rehearsal: {workflow: lgcompat.yml}\n",
}
THREADS = {"payout-1": [19.5, 5.25], "payout-2": [240.0]}
AS_DECIMAL = {
    "from typing": "from decimal import Decimal\nfrom typing",
    "import interrupt\n": "import interrupt\nfrom pydantic import TypeAdapter\n",
    "total: float": "total: Decimal",
    'sum(state["sales"])': 'sum(Decimal(str(sale)) for sale in state["sales"])',
    'euros = state["total"]': 'euros = TypeAdapter(Decimal).validate_python(state["total"])',
}
IN_CENTS = {
    'sum(state["sales"])': 'round(sum(state["sales"]) * 100)',
    'euros = state["total"]': 'euros = state["total"] / 100',
}


def set_up(github, app, scratch):
    """The repository, and the address of a database in which its threads wait."""
    files = {path.name: path.read_text() for path in PROJECT.iterdir() if path.is_file()}
    repo = github.create_repo("acme/payouts", files | SETTINGS)
    repo.require("lgcompat (main)", app=app)
    app.install(repo)
    database = scratch / "payouts.db"
    with SqliteSaver.from_conn_string(str(database)) as saver:
        graph = runpy.run_path(PROJECT / "graph.py")["builder"].compile(checkpointer=saver)
        for id, sales in THREADS.items():
            graph.invoke({"seller": COUPON, "sales": sales}, {"configurable": {"thread_id": id}})
    return repo, f"sqlite:///{database}"


def play(repo, database, scratch):
    screen.chapter("5. An unknown that a rehearsal turns green")
    screen.say(f"In another project, {len(THREADS)} payouts have their total and await approval.")
    pull = propose(repo, "Keep the total as a Decimal", AS_DECIMAL)
    rehearse(pull, database, scratch, "success", ["Rehearsed 2 threads"])
    expect(pull.can_merge, "the pull request can merge")
    screen.say("It can merge: each copy was paid what the old code pays.", "green")

    screen.chapter("6. An unknown that a rehearsal turns red")
    pull = propose(repo, "Keep the total in cents", IN_CENTS)
    rehearse(pull, database, scratch, "failure", ["rehearsal-failed", *THREADS])
    expect_refusal(pull)


def rehearse(pull, database, scratch, conclusion, naming):
    expect_check(pull, "action_required", naming=["value-unproven"])
    screen.say("The workflow resumes copies of the threads on both versions, in a sandbox...")
    workspace, temp = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
    runner.checkout(pull.repo, pull.head_sha, workspace)
    [app] = pull.repo.github.apps
    event = [each.payload for each in app.deliveries if each.event == "pull_request"][-1]
    inputs = {"rehearse": "true", "python": sys.executable}
    secrets = {"LGCOMPAT_DEPLOYMENT_PAYOUTS_URL": database}
    job = runner.run(pull.repo, workspace, temp, event, inputs, secrets)
    expect(job.artifacts, f"the workflow leaves a record. Its log:\n{job.log}")
    expect(COUPON not in job.log + job.summary, "the workflow shows no state value")
    WorkflowRun(pull.repo, WORKFLOW, pull, job.artifacts)
    pull.wait_for_check(conclusion, timeout=PATIENCE)
    expect_check(pull, conclusion, naming)
