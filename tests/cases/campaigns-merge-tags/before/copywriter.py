from pathlib import Path
from string import Template

FOLDER = Path(__file__).parent / "templates"


def draft(channel: str, campaign: str, discount: int) -> str:
    source = (FOLDER / f"{channel}.txt").read_text().strip()
    return Template(source).substitute(campaign=campaign, discount=discount)


def personalise(body: str, contact: dict) -> str:
    return body.format(first_name=contact["first_name"])
