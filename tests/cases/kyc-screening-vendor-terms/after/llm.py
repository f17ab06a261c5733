"""A stand-in for the chat model, for tests and local runs."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """Reads "tool arg arg; tool arg" and makes those calls one after another."""

    signatures: dict = {}

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        names = {t.name: list(t.tool_call_schema.model_fields) for t in tools}
        return self.model_copy(update={"signatures": names})

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        start = max(n for n, m in enumerate(messages) if isinstance(m, HumanMessage))
        made = sum(isinstance(m, AIMessage) for m in messages[start:])
        script = messages[start].text.split("; ")
        reply = AIMessage("All done.")
        if made < len(script):
            name, *words = script[made].split()
            args = dict(zip(self.signatures[name], words))
            reply = AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"call_{len(messages)}"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])
