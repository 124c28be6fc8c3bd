import subprocess
import sys

import pytest

from tests.support.app import ROOT
from tests.support.servers import call, say

POLICY = (
    [call("search_documents", query="hotel"), say("Up to $180 a night [1].")],
    "['travel policy'] ['found']",
)
# By number: what the model is made to say, and what the example must then print.
SCRIPTS = {
    "01": ([say("A statement."), say("一张报表。", when="A statement.")], "A statement.\n一张报表。"),
    "02": ([call("calculate", expression="12.5% * 640"), say("It is ", "80 [1].")], '640"})\nIt is 80 [1].\n10 tokens'),
    "03": (
        [
            say('{"supplier": "Sample Ferries", "total": "lots"}'),
            say(
                '```json\n{"supplier": "Sample Ferries", "total": 1240.5, "due": "2027-03-03"}\n```', when="due: Field"
            ),
        ],
        "Sample Ferries 1240.5 Wednesday",
    ),
    "04": (
        [call("stock_level", item="bolt"), call("stock_level", "bolts, nuts", item="bolts"), say("420.", when="420")],
        "420.",
    ),
    "05": ([call("search_library", query="Tern"), say("It carried 412,000 [1].")], "[1] fleet.md\n412,000 found"),
    "06": (
        [
            call("delegate", specialist="analyst", task="Growth from 169.0 to 186.5"),
            call("calculate", expression="186.5 - 169.0"),
            say("17.5 [1]"),
            call("translator", task="It grew by 17.5"),
            say("增长了 17.5", when="Translate into"),
            say("增长了 17.5 [1]"),
        ],
        "['assistant: delegate', 'analyst: calculate', 'assistant: translator']\n增长了 17.5 [1]",
    ),
    "07": (
        [
            call("hand_off", assistant="shipping"),
            call("track_parcel", "A17", order="A17"),
            say("Today.", when="out for"),
        ],
        "shipping: Today.",
    ),
    "08": (
        [say('"good"', when="lovely"), say("bad", when="late!"), say('"good"', when="Spotless")],
        "{'good': 2, 'bad': 1}",
    ),
    "09": (
        [
            say('{"approved": false, "faults": ["x is undefined"]}'),
            say("def mean(xs): return sum(xs) / len(xs)", when="x is undefined"),
            say('{"approved": true, "faults": []}', when="len(xs)"),
        ],
        "s2 --> s0\ndef mean(xs): return sum(xs) / len(xs)",
    ),
    "10": ([call("pay", supplier="Sample Ferries", amount=250), say("Paid.", when="Paid 250.0")], "[y/n] Paid."),
    "11": ([call("library_list_documents"), say("None yet.", when="<source>")], "'library_ask']\nNone yet."),
    "12": ([call("calculate", expression="1847 * 23"), say("So it is.")], "1847 * 23 = 42481\n</source>\nSo it is."),
    "13": POLICY,
    "14": POLICY,
}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("[0-9]*.py")), ids=lambda path: path.stem)
def test_an_example_does_what_it_shows(path, installation, model):
    replies, printed = SCRIPTS[path.name[:2]]
    model.script(*replies)
    done = subprocess.run(
        [sys.executable, path],
        input="y\n",
        env=installation.environment,
        cwd=installation.folder,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert printed in done.stdout
