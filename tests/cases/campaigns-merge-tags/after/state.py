from typing import NotRequired, TypedDict


class Campaign(TypedDict):
    campaign: str
    segment: str
    channels: list[str]
    discount: int
    recipients: NotRequired[list[str]]
    drafts: NotRequired[dict[str, str]]
    verdict: NotRequired[str]
    send_hour: NotRequired[int]
