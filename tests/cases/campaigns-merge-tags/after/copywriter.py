import re
from pathlib import Path
from string import Template

FOLDER = Path(__file__).parent / "templates"
MERGE_TAG = re.compile(r"\*\|(\w+)\|\*")


def draft(channel: str, campaign: str, discount: int) -> str:
    source = (FOLDER / f"{channel}.txt").read_text().strip()
    return Template(source).substitute(campaign=campaign, discount=discount)


def personalise(body: str, contact: dict) -> str:
    return MERGE_TAG.sub(lambda tag: str(contact[tag[1].lower()]), body)
