import shutil

import pytest

from knowledge.engine import IndexLostError
from llm_os.service.core import Service
from llm_os.worker.dispatch import Worker
from llm_os.worker.health import health
from tests.support.app import until


def found(owner, words):
    try:
        return owner.found(words)
    except IndexLostError:
        return None


def cut_short(folder, pattern):
    for path in folder.rglob(pattern):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda index: cut_short(index, "*"),
        lambda index: cut_short(index / "pages.lance/data", "*"),
        lambda index: cut_short(index / "pages.lance/_indices", "*"),
    ],
    ids=["deleted", "all", "rows", "words"],
)
def test_a_lost_index_shows_in_the_health_and_is_rebuilt(owner, service, worker, settings, damage):
    owner.add("plant.txt", b"The plant made pumps.")
    until(lambda: not [job for job in service.store.jobs.find() if job.kind != "embed"])
    damage(settings.home / "index")
    restarted = Service(settings)
    assert health(restarted, worker) == {"database": True, "storage": True, "index": False, "worker": True}
    assert until(lambda: found(owner, "pumps")) == [("plant.txt", 1)]
    until(lambda: health(restarted, worker)["index"])


def test_the_health_names_a_worker_that_has_ended_and_a_database_that_is_gone(service):
    with Worker(service) as worker:
        pass
    service.store.database.engine.dispose()
    (service.settings.home / "llm-os.db").write_bytes(b"Not a database." * 99)
    assert health(service, worker) == {"database": False, "storage": True, "index": False, "worker": False}
