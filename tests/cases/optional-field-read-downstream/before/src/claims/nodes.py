from abc import ABC, abstractmethod

from langgraph.types import interrupt

from .models import Assessment, ClaimState, Item, Severity
from .services import Ledger, Mailer


class BaseNode(ABC):
    name: str

    async def __call__(self, state: ClaimState) -> dict:
        update = await self.run(state)
        return {**update, "log": [self.name]}

    @abstractmethod
    async def run(self, state: ClaimState) -> dict: ...


class Intake(BaseNode):
    name = "intake"

    async def run(self, state):
        what = interrupt({"kind": "text", "prompt": "What was damaged?"})
        when = interrupt({"kind": "text", "prompt": "When did it happen?"})
        print(f"opened claim for {what} on {when}")
        severity = Severity.HIGH if state.amount > 1000 else Severity.LOW
        return {
            "assessment": Assessment(severity=severity, items=[Item(name=what, cost=state.amount)])
        }


class Adjuster(BaseNode):
    name = "adjuster"

    async def run(self, state):
        verdict = interrupt(
            {"kind": "approval", "prompt": "Adjuster approval", "total": state.assessment.total}
        )
        return {"approved": verdict == "yes"}


class Payout(BaseNode):
    name = "payout"

    def __init__(self, ledger: Ledger):
        self._ledger = ledger

    async def run(self, state):
        interrupt({"kind": "text", "prompt": "Bank account?"})
        await self._ledger.post(state.claimant, state.assessment.total)
        return {}


class Notify(BaseNode):
    name = "notify"

    def __init__(self, mailer: Mailer):
        self.mailer = mailer

    async def run(self, state):
        self.mailer.send(state.claimant, "closed")
        return {}
