"""What the bench assistant can do. The loop in assistant.py runs the handlers."""
import json

from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.types import interrupt

import lis


@tool
def lookup_result(sample: str):
    """Read a result from the analyser."""


@tool
def release_result(sample: str):
    """Release a result that has been looked up."""


@tool
def redraw_sample(sample: str, reason: str):
    """Ask the ward for a new sample."""


def looked_up(messages, sample):
    for message in reversed(messages):
        if isinstance(message, ToolMessage) and message.name == "lookup_result":
            result = json.loads(message.content)
            if result["sample"] == sample:
                return result
    return None


def lookup(messages, sample):
    return json.dumps(lis.fetch(sample))


def release(messages, sample):
    result = looked_up(messages, sample)
    if result is None:
        return "Look the result up first."
    critical = lis.is_critical(result)
    if critical:
        doctor = interrupt(f"Pathologist: confirm the critical result on {sample}?")
        if doctor != "yes":
            return "Not confirmed."
    lis.publish(result)
    if critical:
        lis.page_doctor(result)
    return "Released."


def redraw(messages, sample, reason):
    lis.order_redraw(sample, reason)
    return "Ordered."


SCHEMAS = [lookup_result, release_result, redraw_sample]
HANDLERS = {"lookup_result": lookup, "release_result": release, "redraw_sample": redraw}
NEEDS_SIGNATURE = {"release_result", "redraw_sample"}
