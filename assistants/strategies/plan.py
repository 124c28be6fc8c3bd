"""Plan, then solve."""

from assistants.kernel.workflow import Workflow
from assistants.strategies.children import needed
from assistants.strategies.crew import Crew


def plan(crew: Crew) -> Workflow:
    flow = Workflow("plan", lambda state: needed(state["outline"]))
    flow.step("outline", lambda _: [crew.job("outline", "none")])
    return flow
