"""Server-wide choices, stored by name."""

import json
from typing import Any

from storage.database import Database
from storage.tables import Preference


class Preferences:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str, default: Any = None) -> Any:
        with self._database.read() as session:
            stored = session.get(Preference, name)
        return json.loads(stored.value) if stored else default

    def set(self, name: str, value: object) -> None:
        with self._database.write() as session:
            session.merge(Preference(name=name, value=json.dumps(value)))
