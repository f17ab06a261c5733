from langgraph.graph import END, START, StateGraph

from lending import nodes
from lending.clients import BureauClient, CoreBanking


def build(bureau: BureauClient, core: CoreBanking):
    builder = StateGraph(nodes.LoanState)
    builder.add_node("consent", nodes.consent)
    builder.add_node("pull_credit", nodes.PullCredit(bureau))
    builder.add_node("underwrite", nodes.underwrite)
    builder.add_node("price", nodes.Price(core))
    builder.add_node("present_offer", nodes.present_offer)
    builder.add_node("fund", nodes.Fund(core))
    builder.add_node("decline", nodes.Decline(core))
    builder.add_edge(START, "consent")
    builder.add_edge("pull_credit", "underwrite")
    builder.add_edge("price", "present_offer")
    builder.add_edge("fund", END)
    builder.add_edge("decline", END)
    return builder.compile()


graph = build(BureauClient(), CoreBanking())
