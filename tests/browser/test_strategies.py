import subprocess
import sys

from playwright.sync_api import expect

from tests.support.app import ROOT
from tests.support.browser import answers, ask, button, go_to
from tests.support.servers import call, say


def test_a_strategy_shows_its_cost_a_workflow_its_graph_and_an_evaluation_its_chart(page, model, installation):
    model.script(say("A draft."), say("SOUND"), say("The final word."))
    button(page, "Everyday").click()
    expect(page.get_by_text("Drafts, criticises and improves · 3–5× the model calls")).to_be_in_viewport()
    page.get_by_text("Double-check").click()
    expect(button(page, "Double-check")).to_be_visible()
    ask(page, "Think it over")
    expect(answers(page)).to_contain_text("Double-check · 3 model calls")

    model.script(say("good"), say("good"), say("bad"), call("close_ticket", ticket=103), say("Closed."), say("好。"))
    example = [sys.executable, ROOT / "examples/08_data_pipeline.py"]
    subprocess.run(example, env=installation.environment, cwd=installation.folder, check=True)
    installation.json("eval", "desk", "--limit", 2)
    go_to(page, "Activity")
    page.get_by_role("tab", name="Evaluations").click()
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_visible()
    expect(page.get_by_text("1 failed trial")).to_be_visible()
    page.get_by_role("tab", name="Runs").click()
    button(page, "feedback: The crew").click()
    expect(page.get_by_test_id("stMermaidChart").locator("img, svg").first).to_be_visible()
