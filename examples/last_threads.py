"""The end of a rename: the last threads move, the alias goes, and the check is green.

It runs the command line on a git repository and real threads in SQLite. Exits with 1 if a step
differs.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from examples.demo import screen
from tests.support.cli import local_environ
from tests.support.git import Repo

PROJECT = Path(__file__).with_name("refunds")
ALIAS = 'builder.add_node("approve", ask_for_approval)'
COUPON = "SPRING-4711"  # a state value, which no output may show
ORDERS = ("A-101", "A-102", "A-103")


class Team:
    def __init__(self, scratch, saver):
        self.repo, self.saver = Repo(scratch / "refunds"), saver
        self.file = self.repo.path / "graph.py"
        self.environ = local_environ() | {
            "LGCOMPAT_DEPLOYMENT_PROD_URL": f"sqlite:///{scratch}/threads.db",
            "COLUMNS": str(screen.console.width - 4),
        }

    def lgcompat(self, line, code=0, quietly=False):
        python = ["--python", sys.executable] if "--plan" in line else []
        command = [sys.executable, "-m", "lgcompat", *shlex.split(line), *python]
        done = subprocess.run(
            command, cwd=self.repo.path, env=self.environ, capture_output=True, text=True
        )
        if not quietly:
            screen.say(f"$ lgcompat {line}", "bold")
            show(done.stdout + done.stderr)
        expect(done.returncode == code, f"`lgcompat {line}` exits with {code}")
        expect(COUPON not in done.stdout + done.stderr, "no state value is shown")
        return done.stdout

    def edit(self, branch, change):
        self.repo.switch("--create", branch)
        before = self.file.read_text()
        self.file.write_text(change(before))
        screen.diff(before, self.file.read_text())

    def merge(self, branch):
        self.repo.commit({})
        self.repo.switch("main")
        self.repo.git("merge", branch)
        screen.say("Merged and deployed.", "green")

    def run(self, thread, given):
        """Under the code that is on main."""
        exec(self.repo.git("show", "main:graph.py"), namespace := {})
        graph = namespace["graph"].copy({"checkpointer": self.saver})
        return graph.invoke(given, {"configurable": {"thread_id": thread}})


def play(team):
    screen.chapter("1. A rename, with an alias for the threads that wait")
    files = {path.name: path.read_text() for path in PROJECT.iterdir() if path.is_file()}
    team.repo.commit(files)
    paused = {o: team.run(o, {"order": o, "amount": 40, "coupon": COUPON}) for o in ORDERS}
    screen.say("3 customers ask for a refund. Their threads pause at `approve`.")
    team.edit("rename", lambda source: source.replace('"approve"', '"manager_review"'))
    renamed = team.file.read_text()
    team.lgcompat("fix")
    screen.diff(renamed, team.file.read_text())
    expect(ALIAS in team.file.read_text(), "the old node is kept")
    team.merge("rename")

    screen.chapter("2. One approval is never answered, so the alias cannot go")
    *answered, last = ORDERS
    for order in answered:
        expect(team.run(order, Command(resume="yes"))["outcome"] == "paid", f"{order} is paid")
    team.edit("drop-alias", lambda _: renamed)
    expect("migrate --draft" in team.lgcompat("check", code=1), "the check offers a migration")

    screen.chapter("3. The last thread moves")
    team.lgcompat("migrate --draft moves.yml")
    show("\n" + (team.repo.path / "moves.yml").read_text())
    migrate = "migrate --plan moves.yml --deployment prod"
    team.lgcompat(migrate)
    screen.say("The workers are stopped for a moment.")
    expect("Moved 1 thread," in team.lgcompat(f"{migrate} --apply --offline"), "one thread moves")

    screen.chapter("4. The alias goes")
    team.lgcompat("check")
    team.merge("drop-alias")
    expect(ALIAS not in team.file.read_text(), "the old node is gone")
    (moved,) = json.loads(team.lgcompat(f"{migrate} --map --format json", quietly=True))["threads"]
    question = moved["interrupts"][paused[last]["__interrupt__"][0].id]
    expect(team.run(last, Command(resume={question: "yes"}))["outcome"] == "paid", "it is paid")
    screen.say(f"Much later, a manager approves {last}. It is paid, by the new code.", "green")


def show(text):
    for line in text.rstrip().splitlines():
        screen.console.print(f"    {line}", markup=False, emoji=False, soft_wrap=True)


def expect(holds, expectation):
    if not holds:
        sys.exit(f"A step differed: expected that {expectation}")


def main():
    with (
        tempfile.TemporaryDirectory(prefix="lgcompat-demo-") as scratch,
        SqliteSaver.from_conn_string(f"{scratch}/threads.db") as saver,
    ):
        play(Team(Path(scratch), saver))
    screen.chapter("Every step went as expected")


if __name__ == "__main__":
    main()
