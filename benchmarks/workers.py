"""How many runs two workers finish, against one, on PostgreSQL, SeaweedFS and Temporal.

python -m benchmarks.workers
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import report
from benchmarks.paced import paced_model
from tests.support import engines
from tests.support.api import Client
from tests.support.app import Installation
from tests.support.cluster import Machines

RUNS_AT_ONCE, QUEUED, WARM_SECONDS, SECONDS = 4, 160, 12, 60


def finished_in_the_window(api):
    """With a backlog that outlasts it, so that no worker is ever short of work."""
    runs = [api("POST", "/api/runs", {"question": "go"}) for _ in range(QUEUED)]

    def statuses():
        return Counter(run["status"] for run in api("GET", f"/api/runs?limit={QUEUED}"))

    time.sleep(WARM_SECONDS)
    before = statuses()
    time.sleep(SECONDS)
    after = statuses()
    assert after["queued"] and not after["failed"], after
    for run in runs:
        api("DELETE", f"/api/conversations/{run['conversation_id']}")
    return after["done"] - before["done"]


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        paced_model() as model,
        engines.postgres() as new_database,
        engines.seaweedfs() as bucket,
        engines.temporal() as temporal,
    ):
        cluster = {"database_url": new_database(), "storage_url": "s3://tests/workers"}
        like = Installation(Path(folder), LLM_OS_API_RATE="100000", **model)
        with Machines(like, cluster, bucket, temporal) as machines:
            [web] = machines.webs(1)
            api, counts = Client(web.url, web.json("key", "create")[0]["key"]), []
            for _ in range(2):
                machines.workers(1, "--runs", str(RUNS_AT_ONCE))
                counts.append(finished_in_the_window(api))
    report("runs finished", seconds=SECONDS, one_worker=counts[0], two_workers=counts[1], ratio=counts[1] / counts[0])


if __name__ == "__main__":
    main()
