from typing import NamedTuple


class Rule(NamedTuple):
    topic: str
    trigger: str
    severity: int
    fallback: str


PARTNER_FROM = 7

RULES = [
    Rule("liability", "unlimited", 9, "Liability is capped at twelve months of fees."),
    Rule("indemnity", "hold harmless", 8, "Indemnities are mutual."),
    Rule("payment", "90 days", 5, "Payment is due in 30 days."),
    Rule("renewal", "automatically", 2, "Renewal needs written consent."),
]


def match(clause: str) -> Rule | None:
    return next((rule for rule in RULES if rule.trigger in clause.lower()), None)


def fallback_for(topic: str) -> str:
    return next(rule.fallback for rule in RULES if rule.topic == topic)


def needs_partner(findings: list[dict]) -> bool:
    return any(finding["severity"] >= PARTNER_FROM for finding in findings)
