import operator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, interrupt

from lending.clients import BureauClient, CoreBanking

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(kw_only=True)
class Configuration:
    auto_approve_score: int = 720
    minimum_score: int = 600
    exposure_limit: int = 30000
    prime_bps: int = 750
    standard_bps: int = 1100
    thin_file_bps: int = 150

    @classmethod
    def from_runnable_config(cls, config: RunnableConfig) -> "Configuration":
        given = config.get("configurable", {})
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})


class LoanState(TypedDict, total=False):
    applicant: str
    amount: int
    months: int
    credit: dict
    offer: dict
    booked: Annotated[list[dict], operator.add]


def consent(state: LoanState) -> Command[Literal["pull_credit", "__end__"]]:
    answer = interrupt(f"May we run a credit check on {state['applicant']}?")
    if answer != "yes":
        return Command(goto="__end__")
    return Command(goto="pull_credit")


class PullCredit:
    def __init__(self, bureau: BureauClient):
        self.bureau = bureau

    def __call__(self, state: LoanState) -> dict:
        return {"credit": self.bureau.pull(state["applicant"])}


def underwrite(state: LoanState, config: RunnableConfig) -> Command[Literal["price", "decline"]]:
    settings = Configuration.from_runnable_config(config)
    score = state["credit"]["score"]
    exposure = state["amount"] + sum(loan["amount"] for loan in state.get("booked", []))
    if score < settings.minimum_score or exposure > settings.exposure_limit:
        return Command(goto="decline")
    if score < settings.auto_approve_score:
        if interrupt(f"Underwriter: approve {state['applicant']} with score {score}?") != "yes":
            return Command(goto="decline")
    return Command(goto="price")


class Price:
    def __init__(self, core: CoreBanking):
        self.core = core

    def __call__(self, state: LoanState, config: RunnableConfig) -> dict:
        card = Configuration.from_runnable_config(config)
        credit = state["credit"]
        bps = card.prime_bps if credit["score"] >= 720 else card.standard_bps
        if "THIN_FILE" in credit["flags"]:
            bps += card.thin_file_bps
        return {"offer": {"apr": bps / 100, "months": state["months"]}}


def present_offer(state: LoanState) -> Command[Literal["fund", "__end__"]]:
    answer = interrupt(f"Offer is in the portal. Does {state['applicant']} accept?")
    return Command(goto="fund" if answer == "yes" else "__end__")


class Fund:
    def __init__(self, core: CoreBanking):
        self.core = core

    def _method(self, state: LoanState) -> str:
        return "branch pickup" if "ADDR_MISMATCH" in state["credit"]["flags"] else "ACH"

    def __call__(self, state: LoanState) -> dict:
        self.core.check_available()
        name, offer = state["applicant"], state["offer"]
        self.core.open_account(name)
        self.core.disburse(name, state["amount"], self._method(state))
        letter = (TEMPLATES / "welcome.txt").read_text().strip()
        apr = f"{offer['apr']:.2f}%"
        self.core.mail(name, letter.format(name=name, amount=state["amount"], months=offer["months"], apr=apr))
        return {"booked": [{"amount": state["amount"], "months": offer["months"]}]}


class Decline:
    def __init__(self, core: CoreBanking):
        self.core = core

    def __call__(self, state: LoanState) -> dict:
        self.core.mail(state["applicant"], "We cannot offer you this loan.")
        return {}
