"""Offline stand-in for the chat model: "tool value value; tool value" becomes tool calls."""
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    schemas: dict = {}

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.model_copy(update={"schemas": {tool.name: list(tool.args) for tool in tools}})

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        calls = []
        if isinstance(messages[-1], HumanMessage):
            for n, request in enumerate(messages[-1].text.split("; ")):
                verb, *words = request.split()
                for name, params in self.schemas.items():
                    if name.startswith(verb):
                        args = dict(zip(params, [int(w) if w.isdigit() else w for w in words]))
                        calls.append({"name": name, "args": args, "id": f"c{len(messages)}-{n}"})
                        break
        reply = AIMessage("" if calls else "All done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
