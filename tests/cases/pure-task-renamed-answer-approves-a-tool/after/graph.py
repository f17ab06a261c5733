from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.func import entrypoint, task
from langgraph.types import interrupt


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, **options):
        calls = [] if messages[-1].type == "tool" else [{"name": "charge", "args": {}, "id": "c-1"}]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def charge() -> str:
    """Take the deposit."""
    print("charged")
    return "done"


approval = HumanInTheLoopMiddleware({"charge": True})
cashier = create_agent(Model(messages=iter(())), [charge], middleware=[approval])


@task
def normalise(guest: str) -> str:
    return guest.strip()


@task
def settle(guest: str) -> None:
    cashier.invoke({"messages": [guest]})


@entrypoint()
def booking(request: dict) -> str:
    guest = normalise(request["guest"]).result()
    interrupt("Approve the dates?")
    settle(guest).result()
    return guest
