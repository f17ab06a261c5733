import shlex

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """Offline stand-in. "tool a b then tool c" makes those calls in turn, per the bound schemas."""

    schemas: dict = {}

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.model_copy(update={"schemas": {t.name: t.args for t in tools}})

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        turn = max(n for n, m in enumerate(messages) if m.type == "human")
        done = sum(m.type == "ai" for m in messages[turn:])
        calls = []
        for request in messages[turn].text.split(" then ")[done : done + 1]:
            name, *words = shlex.split(request)
            if name in self.schemas:
                args = {}
                for (key, schema), word in zip(self.schemas[name].items(), words):
                    if choices := schema.get("enum"):
                        word = next((c for c in choices if word in c.lower()), word)
                    args[key] = int(word) if schema.get("type") == "integer" else word
                calls.append({"name": name, "args": args, "id": f"call-{len(messages)}"})
        reply = AIMessage("" if calls else "All done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
