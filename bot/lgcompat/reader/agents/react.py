"""LangGraph's `create_react_agent`."""

from __future__ import annotations

from collections.abc import Mapping

from lgcompat.reader.agents.draft import Draft, Prebuilt, first_of
from lgcompat.reader.agents.tools import Toolbox
from lgcompat.reader.graphs.compiled import compiled
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.values import Model
from lgcompat_rules.model.shape import END, START, Key, Shape

_BEFORE, _AFTER, _RESPOND = "pre_model_hook", "post_model_hook", "generate_structured_response"


class ReactAgent(Prebuilt):
    def shape(self, reader: GraphReader) -> Shape:
        # The function moved to its own package with LangGraph 0.3.
        library = "langgraph-prebuilt" if "langgraph-prebuilt" in reader.libraries else "langgraph"
        draft = Draft(reader, self.arguments, library)
        box = Toolbox(reader, draft.site)
        box.add_all(draft.argument(1, "tools"))
        return assemble(draft, box)


def assemble(draft: Draft, box: Toolbox) -> Shape:
    before, after = (draft.given(draft.argument(None, hook)) for hook in (_BEFORE, _AFTER))
    structured = draft.given(draft.argument(None, "response_format"))
    draft.take_state("langgraph.prebuilt.AgentState", draft.argument(None, "state_schema"))
    if "structured_response" not in draft.keys:
        draft.declare([Key("structured_response")], structured)
    draft.declare([Key("llm_input_messages")], before)
    draft.doubts += box.doubts
    draft.options += box.options()

    draft.node("agent")
    draft.node("tools", box.filled, tools=box.bodies, signatures=box.signatures)
    draft.node(_BEFORE, before, draft.argument(None, _BEFORE))
    draft.node(_AFTER, after, draft.argument(None, _AFTER))
    draft.node(_RESPOND, structured)

    again = first_of([(_BEFORE, before), ("agent", ALWAYS)])
    done = first_of([(_RESPOND, structured), (END, ALWAYS)])
    draft.link(START, again)
    draft.link(_BEFORE, {"agent": before})
    draft.link("agent", {_AFTER: after})
    for last, when, back in (("agent", ~after, {}), (_AFTER, after, again)):
        draft.route(last, [{"tools": ALWAYS}, done, back], when & box.filled)
        draft.link(last, {_RESPOND: structured}, when & ~box.filled)
    if box.returns_directly:
        draft.route("tools", [again, {END: ALWAYS}], box.filled)
    else:
        draft.link("tools", again, box.filled)
    return draft.shape()


MODELS: Mapping[str, Model] = {
    "langgraph.create_react_agent": lambda py, call: compiled(py, ReactAgent(py, call), call),
}
