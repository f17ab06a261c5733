from .models import ClaimState, Severity


def by_severity(state: ClaimState) -> str:
    match state.assessment.severity:
        case Severity.HIGH:
            return "review"
        case _:
            return "fast"


def by_verdict(state: ClaimState) -> bool:
    return state.approved
