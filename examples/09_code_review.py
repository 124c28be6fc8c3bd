"""A loop: the code goes round until the reviewer approves it, three times at most."""

import operator

from pydantic import BaseModel

from llm_os import Agent, Workflow


class Review(BaseModel):
    approved: bool
    faults: list[str]


reviewer = Agent("Review the code for faults.", name="review", response_model=Review)
author = Agent("Mend the faults. Reply with the code alone.", name="mended")


def keep(state):
    return {"code": state["mended"], "rounds": 1}


flow = Workflow("code review", merge={"rounds": operator.add})
flow.step(reviewer, prompt="{code}")
flow.step(author, prompt="{code}\n\nFaults: {review[faults]}")
flow.step(keep)
flow.edge(reviewer, author, when=lambda state: not state["review"]["approved"] and state["rounds"] < 3)
flow.edge(author, keep, reviewer)

print(flow.mermaid())
print(flow.run_sync({"code": "def mean(xs): return sum(xs) / len(x)", "rounds": 0}).state["code"])
