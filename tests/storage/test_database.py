import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from llm_os.service.core import Service
from llm_os.settings import Settings
from storage.database import Database
from storage.errors import UserError
from storage.jobs import LeaseLostError
from storage.store import Store
from storage.tables import Base


def test_migrations_build_exactly_the_declared_schema(tmp_path):
    with Store(tmp_path).database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        assert connection.scalar(text("PRAGMA foreign_keys")) == 1


def test_data_from_a_newer_version_is_refused_in_words(tmp_path):
    with Store(tmp_path).database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(UserError, match="newer LLM OS"):
        Store(tmp_path)


def test_a_data_folder_with_an_awkward_name_works(tmp_path):
    home = tmp_path / "数据 100%?#"
    Store(home)
    assert (home / "llm-os.db").exists()


def test_a_data_folder_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="set LLM_OS_HOME"):
        Store(tmp_path / "file")


def test_one_of_two_workers_gets_a_job_and_a_stale_one_is_shut_out(tmp_path):
    store = Store(tmp_path)
    with store.database.write() as session:
        store.jobs.add(session, "read", "subject")
    [first], [second] = store.jobs.due(), store.jobs.due()
    assert store.jobs.claim(first, "one")
    assert not store.jobs.claim(second, "two")
    assert store.jobs.claim(store.jobs.due()[0], "two")
    with pytest.raises(LeaseLostError):
        store.jobs.report(first, 0.5)


def test_jobs_of_one_queue_come_due_in_order(tmp_path):
    store = Store(tmp_path)
    with store.database.write() as session:
        for subject, queue in (("a", "x"), ("b", "x"), ("c", "y")):
            store.jobs.add(session, "run", subject, queue=queue)
    assert [job.subject for job in store.jobs.due()] == ["a", "c"]
    store.jobs.finish(store.jobs.due()[0])
    assert [job.subject for job in store.jobs.due()] == ["b", "c"]


def test_a_conversation_stored_under_the_first_schema_opens_whole_and_gets_a_workspace(tmp_path):
    first = Database(f"sqlite:///{tmp_path / 'llm-os.db'}")
    first.migrate("0001")
    events = ['{"v":1,"type":"run_started","agent":"orchestrator","input":"Q"}']
    events += ['{"v":1,"type":"run_finished","outcome":"done","answer":"A"}']
    with first.write() as session:
        for row in (
            "users (id, name, folded_name, is_admin, created_at) VALUES ('u', 'owner', 'owner', 1, 0)",
            "conversations (id, user_id, title, switched_off, within, updated_at) "
            "VALUES ('c', 'u', 'T', '[]', '[]', 0)",
            "runs (id, conversation_id, position, status, created_at) VALUES ('r', 'c', 1, 'done', 0)",
        ):
            session.execute(text(f"INSERT INTO {row}"))
        for seq, data in enumerate(events, 1):
            session.execute(
                text("INSERT INTO events (run_id, seq, data) VALUES ('r', :seq, :data)"), {"seq": seq, "data": data}
            )
    service = Service(Settings(tmp_path))
    conversations = service.account(service.accounts.named("owner")).conversations
    assert conversations.runs("c")["r"].answer == "A"
    assert conversations.workspace("c").write("call", {"a.txt": b"a"})[0].size == 1
