from typing import NamedTuple


class Rule(NamedTuple):
    topic: str
    trigger: str
    severity: int
    fallback: str


RULES = [
    Rule("liability", "unlimited", 3, "Liability is capped at twelve months of fees."),
    Rule("payment", "90 days", 2, "Payment is due in 30 days."),
    Rule("renewal", "automatically", 1, "Renewal needs written consent."),
]


def match(clause: str) -> Rule | None:
    return next((rule for rule in RULES if rule.trigger in clause.lower()), None)


def fallback_for(topic: str) -> str:
    return next(rule.fallback for rule in RULES if rule.topic == topic)


def needs_partner(findings: list[dict]) -> bool:
    return any(finding["severity"] >= 3 for finding in findings)
