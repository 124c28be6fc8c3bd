"""What earlier versions stored opens whole. `saved/make.py` adds a data folder for a new schema."""

import json
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest

from llm_os.service.core import Service
from llm_os.service.described import describe
from llm_os.service.keys import holder_of
from storage.database import MIGRATIONS
from tests.support.app import put, until
from tests.support.running import running
from tests.support.servers import say

SAVED = sorted(Path(__file__).with_name("saved").glob("*.json"))


def counts(home):
    with closing(sqlite3.connect(home / "llm-os.db")) as database:
        tables = [name for [name] in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        kept = set(tables) - {"preferences", "sqlite_sequence"}
        return {name: database.execute(f"SELECT count(*) FROM {name}").fetchone() for name in kept}


def test_the_present_schema_has_a_saved_folder():
    assert SAVED[-1].stem == max(path.name[:4] for path in MIGRATIONS.glob("versions/0*.py"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_data_folder_opens_whole_and_its_waiting_run_goes_on(path, settings, model):
    saved = json.loads(path.read_text(encoding="utf-8"))
    for name, content in saved["files"].items():
        put(settings.home / name, b64decode(content))
    with closing(sqlite3.connect(settings.home / "llm-os.db")) as database:
        database.executescript("\n".join(saved["sql"]))
    before, service = counts(settings.home), Service(settings)
    assert before.items() <= counts(settings.home).items()
    assert service.accounts.sign_in("guest", "guest password", "")
    assert service.models.endpoint("deepseek").key == "not-a-real-key"
    with running(settings) as owner:
        runs, library = owner.conversations.recent_runs(), owner.library
        states = owner.conversations.runs(runs[0].conversation_id)
        for run, was in zip(runs, saved["runs"], strict=True):
            assert {name: describe(run, states)[name] for name in was} == was
        assert owner.conversations.request(runs[1].id, states[runs[1].id].steps[0].requests[0])["messages"]
        workspace = owner.conversations.workspace(runs[0].conversation_id)
        assert workspace.read(workspace.named("n.txt")) == b"Note"
        assert [library.content(each.id)[15:20] for each in library.every_version()] == [b"4,000", b"4,310"]
        assert ([fact.text for fact in owner.memory.facts()], owner.memory.instructions) == (
            ["I report in euros."],
            "Be brief.",
        )
        assert [skill.read() for skill in owner.skills.all() if skill.origin == "own"] == [{"list.txt": b"One"}]
        assert owner.assistants.named("helper").instructions == "Help."
        until(service.engine.index_is_whole)
        assert owner.found("pumps", within=[library.collections.named("Plant").id]) == [("年报.txt", 1)]
        model.script(say("Then that year."))
        owner.run = runs[0]
        assert owner.decides(states[runs[0].id].open_approvals()[0], approved=True).answer == "Then that year."
    if path.stem >= "0006":
        guest = service.account(service.accounts.named("guest"))
        assert (holder_of(service.store.database, saved["key"]).name, guest.user.monthly_dollars) == ("owner", 2.5)
        assert (len(guest.library.documents()), owner.account.schedules.all()[0].time_zone) == (1, "Asia/Shanghai")
