from langgraph.func import task


@task
async def outline(topic: str) -> list[str]:
    print(f"outlined {topic}")
    return ["intro", "body"]


@task
async def write(topic: str, section: str) -> str:
    print(f"wrote {section} of {topic}")
    return f"{section} text"


@task(name="fact_check")
async def check(text: str) -> bool:
    print(f"checked {text}")
    return True


@task
async def post(text: str, where: str) -> None:
    print(f"posted to {where}")
