"""Fan-out over a list that is known only at run time. Killed and started again, it goes on where it was."""

from collections import Counter
from typing import Literal

from llm_os import Agent, Workflow

flow = Workflow("feedback", at_once=4)


@flow.step
def load(state):
    return {"comments": [line.strip() for line in state["input"].splitlines() if line.strip()]}


mood = Agent("Judge the mood of the comment.", name="mood", response_model=Literal["good", "bad"])
flow.step(mood, each="comments")


@flow.step
def count(state):
    return {"counts": Counter(state["mood"])}


flow.edge(load, mood, count)
result = flow.run_sync("The crew were lovely.\nTwo hours late!\n\nSpotless cabins.", key="feedback example")
print(result.state["counts"])
