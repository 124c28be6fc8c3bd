import pytest

from assistants.tools import python
from assistants.tools.sandbox import bubblewrap
from tests.support.servers import call, say


@pytest.fixture(params=["bubblewrap", "monty"])
def tier(request, monkeypatch):
    if request.param == "monty":
        monkeypatch.setattr(bubblewrap, "works", lambda: False)
    elif not bubblewrap.works():
        pytest.skip("needs bubblewrap")
    return request.param


def test_the_code_specialist_works_out_a_mean(tier, owner, model):
    code = "import statistics\nround(statistics.mean([168, 151, 171, 105, 124, 159, 153, 132, 112.2]), 2)"
    model.script(call("delegate", specialist="code", task="Mean"), call("run_python", code=code), say("[1]"), say("OK"))
    assert owner.ask("平均值").sources()[0].text == "141.69"
    assert ("It has no numpy" in model.sent(1)) == (tier == "monty")


async def test_code_reaches_no_file_secret_or_server(tier, tmp_path, site, monkeypatch):
    monkeypatch.setenv("SOME_SECRET", "hunter2")
    (tmp_path / "private.txt").write_text("hunter2")
    for code in (
        f"print(open({str(tmp_path / 'private.txt')!r}).read())",
        "import os\nprint(os.environ['SOME_SECRET'])",
        f"import urllib.request\nurllib.request.urlopen({site.url!r})",
    ):
        execution = await python.execute(code, tmp_path)
        assert execution.fault
        assert "hunter2" not in execution.output
    assert site.visits == []


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("while True: pass", "time limit"),
        ("while True: print('x' * 1000)", "printing over"),
        ("x = 'x' * 10**10", "MemoryError"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
async def test_runaway_code_ends_in_a_message(tier, code, said, tmp_path, monkeypatch):
    if said == "time limit":
        monkeypatch.setattr(python, "MAX_SECONDS", 0.5)
    execution = await python.execute(code, tmp_path)
    assert said in execution.fault + execution.output


@pytest.mark.parametrize("tier", ["bubblewrap"], indirect=True)
async def test_pandas_works_under_bubblewrap(tier, tmp_path):
    assert (await python.execute("import pandas\npandas.Series([1, 2]).sum()", tmp_path)).output == "3\n"
