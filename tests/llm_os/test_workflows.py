import asyncio
import operator
import subprocess
import sys

import pytest

from llm_os import Agent, RunError, Workflow
from tests.support.app import put
from tests.support.servers import say


def test_a_join_waits_for_the_longer_branch_and_not_for_one_that_was_not_taken(script):
    flow = Workflow(merge={"seen": operator.add})
    for name in ("start", "short", "long", "longer", "never", "join"):
        flow.step(lambda _, name=name: {"seen": [name]}, name=name)
    flow.edge("start", "short", "join")
    flow.edge("start", "long", "longer", "join")
    flow.edge("start", "never", when=lambda state: state["input"] == "other")
    flow.edge("never", "join")
    assert flow.run_sync("go").state["seen"] == ["start", "short", "long", "longer", "join"]


def test_a_fan_out_is_bounded_and_keeps_the_order_of_its_items(script):
    flow, busy, most = Workflow(at_once=3), set(), []

    @flow.step(each=lambda state: range(state["n"]))
    async def square(_state, n):
        busy.add(n)
        await asyncio.sleep(0.3 - n / 50)
        most.append(len(busy))
        busy.remove(n)
        return n * n

    assert flow.run_sync({"n": 7}).output == [0, 1, 4, 9, 16, 25, 36]
    assert max(most) == 3
    assert flow.run_sync({"n": 0}).state["square"] == []


def test_parallel_writes_without_a_rule_and_an_endless_loop_are_errors(script):
    flow = Workflow()
    flow.step(lambda _, n: {"total": n}, each="items")
    with pytest.raises(RunError, match="merge rule"):
        flow.run_sync({"items": [1, 2]})
    flow = Workflow(max_rounds=4)
    flow.step(lambda _: None, name="spin")
    flow.edge("spin", "spin")
    with pytest.raises(RunError, match="4 rounds"):
        flow.run_sync("go")


def test_agents_in_a_row_get_what_came_before(script, model):
    model.script(say("A draft."), say("Polished.", when="writer:\\nA draft."))
    assert Workflow("essay", [Agent(name="writer"), Agent(name="editor")]).run_sync("Tides").text == "Polished."


def test_a_step_s_exception_is_the_cause_and_only_that_step_is_tried_again(script):
    made = []

    def first(_state):
        made.append("first")

    def second(_state):
        made.append("second")
        return 1 / (len(made) - 2)

    flow = Workflow("two", [first, second])
    with pytest.raises(RunError, match="second raised ZeroDivisionError") as failure:
        flow.run_sync("go")
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    assert (flow.resume_sync(failure.value.result).output, made) == (1, ["first", "second", "second"])


def test_it_waits_for_a_person_who_may_answer_in_the_app(script):
    waiting = Workflow()
    waiting.ask("colour", "Which colour for {input}?")
    waiting.step(lambda state: state["colour"]["reply"].upper(), name="shout")
    waiting.edge("colour", "shout")
    result = waiting.run_sync("the hull")
    assert result.approvals == ["Which colour for the hull?"]
    [asked] = script.conversations.state(result.run_id).open_approvals()
    script.conversations.decide(result.run_id, asked, approved=True, reply="red")
    assert waiting.resume_sync(result.run_id).output == "RED"


KILLED = """
import os, signal
from pathlib import Path
from llm_os import Workflow

flow = Workflow("killed", at_once=1)

@flow.step(each="items")
def work(state, item):
    print(item, flush=True)
    if item == 3 and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return item * 10

print(flow.run_sync({"items": [1, 2, 3, 4]}, key="once").output)
"""


def test_a_killed_script_goes_on_from_its_last_finished_step_beside_a_running_server(installation):
    put(installation.folder / "flow.py", KILLED)
    installation.start()

    def run():
        options = {"cwd": installation.folder, "env": installation.environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, "flow.py"], timeout=120, **options).stdout.splitlines()

    assert run() == ["1", "2", "3"]
    assert "script" in installation.run("runs", "resume", installation.json("runs", "list")[0]["run_id"]).stderr
    assert run() == ["3", "4", "[10, 20, 30, 40]"]
    assert run() == ["[10, 20, 30, 40]"]
