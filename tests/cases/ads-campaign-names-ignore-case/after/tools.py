from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.types import Command

import exchange


def plan_key(campaign: str) -> str:
    return campaign.strip().casefold()


@tool
def plan_campaign(campaign: str, channel: str, budget: int, runtime: ToolRuntime) -> Command:
    """Draft a media plan. The budget is in dollars."""
    plan = exchange.quote(channel, budget)
    note = ToolMessage(f"{plan['impressions']} impressions", tool_call_id=runtime.tool_call_id)
    return Command(update={"plans": {plan_key(campaign): plan}, "messages": [note]})


@tool
def buy_media(campaign: str, runtime: ToolRuntime) -> str:
    """Place the order for a drafted plan."""
    plan = runtime.state.get("plans", {}).get(plan_key(campaign))
    if plan is None:
        return "Draft a plan first."
    exchange.place_order(campaign, plan["channel"], plan["budget"])
    return "Order placed."


@tool
def pause_campaign(campaign: str) -> str:
    """Stop delivery of a campaign."""
    exchange.set_paused(campaign)
    return "Paused."


@tool
def share_report(campaign: str, email: str) -> str:
    """Email the delivery report."""
    exchange.send_report(campaign, email)
    return "Sent."


TOOLS = [plan_campaign, buy_media, pause_campaign, share_report]
