from datetime import UTC, datetime, timedelta

from lgcompat.report.model import Diagram, Report, Scan
from lgcompat_rules.model.finding import Finding, Hit, quoted
from lgcompat_rules.model.place import Place

NOW = datetime(2027, 1, 10, 12, tzinfo=UTC)
ADDRESS = "https://agents.internal.example"
PATCH = (
    '--- a/graph.py\n+++ b/graph.py\n@@ -1 +1,2 @@\n x = 1\n+builder.add_node("review", review)\n'
)


def hit(id="t-1", days=1, **fields):
    usual = {"state": "paused", "effect": "skipped", "certain": True, "blocks": True}
    return Hit(id, deployment="prod", updated=NOW - timedelta(days=days), **usual | fields)


def finding(name="review", **fields):
    usual = {
        "id": f"node-removed:refunds/{name}",
        "rule": "node-removed",
        "level": "error",
        "graph": "refunds",
        "subject": name,
        "message": f"Node {quoted(name)} is gone.",
        "fix": f"Keep {quoted(name)} for now.",
        "consequence": "Resuming them would do nothing.",
        "waiting": "Waiting will not clear this.",
        "place": Place("graph.py", 2),
        "threads": (hit("t-1", 2), hit("t-2", 9)),
        "steps": (f"Add the new node beside {quoted(name)}.", "Remove the old one."),
        "patch": PATCH,
    }
    return Finding(**usual | fields)


def report(*findings, **fields):
    scan = Scan("prod", NOW, "Agent Server", ADDRESS, 40, studio_link=lambda id: f"{ADDRESS}/{id}")
    usual = {
        "verdict": "blocked",
        "base": "main (3f2a9c1)",
        "head": "working tree",
        "at": NOW,
        "findings": findings,
        "graphs": ("refunds",),
        "scans": (scan,),
        "show_ids": True,
        "breaking": True,
    }
    return Report(**usual | fields)


def diagram(name="review"):
    nodes = {"__start__": "kept", name: "removed", "approve": "added"}
    edges = {("__start__", name): "removed", ("__start__", "approve"): "added"}
    return Diagram("refunds", nodes, edges, {name: 2})
