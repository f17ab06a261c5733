"""Agents that other libraries build. Each is made when it is asked for, if it is installed."""

from agent import Scripted, approval, refund
from langchain.agents import create_agent
from storage import saver


def _clerk():
    return create_agent(Scripted(), tools=[refund], middleware=[approval], name="clerk")


def deep():
    from deepagents import create_deep_agent

    asks = {"refund": True}
    return create_deep_agent(Scripted(), tools=[refund], interrupt_on=asks, checkpointer=saver)


def supervisor():
    from langgraph_supervisor import create_supervisor

    return create_supervisor([_clerk()], model=Scripted()).compile(checkpointer=saver)


def swarm():
    from langgraph_swarm import create_swarm

    return create_swarm([_clerk()], default_active_agent="clerk").compile(checkpointer=saver)
