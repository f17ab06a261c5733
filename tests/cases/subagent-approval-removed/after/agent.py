from deepagents import create_deep_agent
from fake import ScriptedModel


def drop_table(target: str):
    """Drop."""
    print("dropped", target)


def send_mail(target: str):
    """Mail."""
    print("mailed", target)


DBA = {
    "name": "dba",
    "description": "d",
    "system_prompt": "s",
    "tools": [drop_table],
    "interrupt_on": {},
}
graph = create_deep_agent(
    ScriptedModel(), [send_mail], subagents=[DBA], interrupt_on={"send_mail": True}
)
