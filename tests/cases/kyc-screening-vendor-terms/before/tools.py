from typing import Annotated

from langchain.agents import AgentState
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.types import Command
from typing_extensions import NotRequired

WATCHLIST = {"viktor"}
DAILY_LIMITS = {"basic": 500, "plus": 5000}


def merge(left: dict | None, right: dict | None) -> dict:
    return {**(left or {}), **(right or {})}


class OnboardingState(AgentState):
    documents: NotRequired[Annotated[dict, merge]]
    screening: NotRequired[Annotated[dict, merge]]


def reply(runtime: ToolRuntime, text: str, **update) -> Command:
    return Command(update={**update, "messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})


@tool
def verify_document(customer: str, kind: str, runtime: ToolRuntime) -> Command:
    """Check an identity document with the verification vendor."""
    print(f"vendor checked {kind} of {customer}")
    return reply(runtime, "verified", documents={customer: kind})


@tool
def screen_customer(customer: str, runtime: ToolRuntime) -> Command:
    """Screen a customer against sanctions and PEP lists."""
    print(f"screened {customer}")
    result = "hit" if customer in WATCHLIST else "clear"
    return reply(runtime, result, screening={customer: result})


@tool
def open_account(customer: str, tier: str, runtime: ToolRuntime) -> str:
    """Open an account on the basic or plus tier."""
    if runtime.state.get("documents", {}).get(customer) != "passport":
        tier = "basic"
    print(f"account opened for {customer}, daily limit {DAILY_LIMITS.get(tier, 0)}")
    return "opened"


@tool
def order_card(customer: str, delivery: str = "standard") -> str:
    """Order a debit card, by standard or express delivery."""
    print(f"card ordered for {customer}, {'courier' if delivery == 'express' else 'post'}")
    return "ordered"
