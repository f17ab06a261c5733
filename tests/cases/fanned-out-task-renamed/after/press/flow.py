import asyncio

from langgraph.func import entrypoint
from langgraph.types import interrupt

from press import steps

CHANNELS = ("blog", "newsletter")


async def draft(topic):
    sections = await steps.outline(topic)
    interrupt({"review": "outline", "sections": sections})
    futures = [steps.compose(topic, s) for s in sections]
    return " ".join(await asyncio.gather(*futures))


@entrypoint()
async def publish(request: dict, *, previous=None):
    history = previous or []
    text = await draft(request["topic"])
    interrupt({"review": "draft"})
    await steps.check(text)
    for channel in CHANNELS:
        if interrupt({"review": "release", "channel": channel}) == "yes":
            await steps.post(text, channel)
    return entrypoint.final(value=text, save=[*history, request["topic"]])
