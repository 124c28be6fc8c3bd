"""Opens the database, brings its schema up to date and hands out transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from sqlite3 import Connection as SqliteConnection

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlalchemy.orm import Session

from storage.errors import UserError

MIGRATIONS = Path(__file__).with_name("migrations")


class DatabaseUnavailableError(UserError):
    pass


class Database:
    def __init__(self, url: str | URL) -> None:
        try:
            self.engine = create_engine(url, max_overflow=-1, hide_parameters=True)
        except (ArgumentError, ImportError) as error:
            raise UserError(f"The database URL cannot be used ({error}); correct LLM_OS_DATABASE_URL.") from error
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite makes a second writer sleep and retry. Within one process a lock hands over at once.
        self._turn: AbstractContextManager[object] = threading.Lock() if self._is_sqlite else nullcontext()
        self._reading = threading.local()
        self._writer = self.engine.execution_options(writes=True)
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)

    def migrate(self, to: str = "head") -> None:
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            with self.engine.connect().execution_options(writes=True) as connection:
                # A migration copies and drops tables, and a drop would cascade into the rows that refer to them.
                self._pragma(connection, "foreign_keys=OFF")
                with connection.begin():
                    config.attributes["connection"] = connection
                    command.upgrade(config, to)
                connection.invalidate()
        except CommandError as error:
            raise UserError("This data was written by a newer LLM OS; upgrade LLM OS to open it.") from error
        except DatabaseError as error:
            raise _unavailable(error) from error

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A read inside another, in the same thread, shares its transaction."""
        if outer := getattr(self._reading, "session", None):
            yield outer
            return
        with _explained(), Session(self.engine) as session:
            try:
                self._reading.session = session
                yield session
            finally:
                self._reading.session = None

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on leaving. Do not nest two."""
        with _explained(), self._turn, Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session
        for callback in session.info.get("after_commit", ()):
            callback()

    def after_commit(self, session: Session, callback: Callable[[], None]) -> None:
        session.info.setdefault("after_commit", set()).add(callback)

    def erase_deleted(self) -> None:
        """Empties SQLite's write-ahead log, the last place that holds deleted rows."""
        with self._turn, self.engine.connect() as connection:
            self._pragma(connection, "wal_checkpoint(TRUNCATE)")

    def _pragma(self, connection: Connection, pragma: str) -> None:
        if self._is_sqlite:
            connection.connection.cursor().execute(f"PRAGMA {pragma}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise _unavailable(error) from error


def _unavailable(error: DatabaseError) -> DatabaseUnavailableError:
    return DatabaseUnavailableError(f"The database cannot be used ({error.orig}); check it and its disk, then retry.")


def _configure_sqlite(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=20000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads first and writes later fails at once if another writer came between.
    try:
        connection.connection.cursor().execute(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
        )
    except sqlite3.OperationalError as error:
        raise OperationalError("BEGIN", None, error) from error
