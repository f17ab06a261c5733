from langchain.agents import create_agent

from bank import guards
from bank.model import ScriptedModel
from bank.tools import toolkit


def build():
    return create_agent(
        model=ScriptedModel(), tools=toolkit(), middleware=guards.stack(), system_prompt="A bank."
    )
