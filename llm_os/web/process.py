"""The one service and the one worker of a server process."""

from functools import cache

from llm_os.service.core import Service
from llm_os.settings import load_settings
from llm_os.worker.dispatch import Worker


@cache
def service() -> Service:
    return Service(load_settings())


@cache
def worker() -> Worker:
    return Worker(service())
