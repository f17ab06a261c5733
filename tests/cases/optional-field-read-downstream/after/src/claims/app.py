from langgraph.graph import END, START, StateGraph

from claims import nodes, routing
from claims.models import ClaimState
from claims.services import Ledger, Mailer


def make_graph(config):
    g = StateGraph(ClaimState)
    for node in (
        nodes.Intake(),
        nodes.Adjuster(),
        nodes.Payout(Ledger("main")),
        nodes.Notify(Mailer()),
    ):
        g.add_node(node.name, node)
    g.add_edge(START, nodes.Intake.name)
    g.add_conditional_edges(
        nodes.Intake.name,
        routing.by_severity,
        {"review": nodes.Adjuster.name, "fast": nodes.Payout.name},
    )
    g.add_conditional_edges(
        nodes.Adjuster.name, routing.by_verdict, {True: nodes.Payout.name, False: nodes.Notify.name}
    )
    g.add_edge(nodes.Payout.name, nodes.Notify.name)
    g.add_edge(nodes.Notify.name, END)
    return g.compile()
