"""Everything that is stored, opened together."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL

from storage.blobs import Blobs
from storage.database import Database
from storage.errors import UserError
from storage.jobs import Jobs
from storage.vault import Vault


class Store:
    def __init__(self, home: Path, database_url: str | None = None) -> None:
        self.home = home
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(home / "open.lock"):
                self.vault = Vault(home / "secret.key")
                self.blobs = Blobs(home / "blobs")
                self.database = Database(database_url or URL.create("sqlite", database=str(home / "llm-os.db")))
                self.database.migrate()
        except OSError as error:
            raise UserError(
                f"The data folder {home} cannot be used ({error.strerror}); set LLM_OS_HOME to another one."
            ) from error
        self.jobs = Jobs(self.database)
