"""Processes with a folder each, as on several machines."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.support.app import Installation, until


class Machines:
    def __init__(self, like, cluster, bucket, temporal):
        self._folder, self._database = like.folder, cluster["database_url"]
        self._variables = {name: value for name, value in like.environment.items() if name != "LLM_OS_HOME"}
        self._variables |= {f"LLM_OS_{name.upper()}": value for name, value in cluster.items()}
        self._variables |= {**bucket, "LLM_OS_TEMPORAL_ADDRESS": temporal}
        self.all = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.all:
            each.stop(kill=True)

    def new(self):
        (folder := self._folder / f"machine-{len(self.all)}").mkdir()
        self.all.append(Installation(folder, **self._variables))
        return self.all[-1]

    def webs(self, count):
        made = [self.new() for _ in range(count)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Installation.start, made))
        return made

    def workers(self, count, *arguments):
        """By process id."""
        made = [self.new() for _ in range(count)]
        for each in made:
            each.spawn([*each.command, "worker", *arguments])
        until(lambda: all("is ready" in each.console for each in made), 180)
        return {each.server.pid: each for each in made}

    def holder_of(self, run_id):
        """Its process id."""
        with psycopg.connect(self._database) as connection:
            [worker] = connection.execute("SELECT worker FROM jobs WHERE subject = %s", [run_id]).fetchone()
        return int(worker.split()[-3])

    def make_due(self, subject):
        with psycopg.connect(self._database) as connection:
            connection.execute("UPDATE jobs SET not_before = 0 WHERE subject = %s", [subject])
