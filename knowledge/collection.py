"""One user's collections: named groups of documents. A document may be in several."""

from collections import abc

from sqlalchemy import delete, select

from knowledge.text import storable
from storage.database import Database
from storage.errors import NotFoundError, UserError
from storage.tables import Collection, Document, Membership


class Collections:
    def __init__(self, database: Database, user_id: str) -> None:
        self._database = database
        self._user_id = user_id
        self._mine = select(Collection).where(Collection.user_id == user_id)

    def all(self) -> list[Collection]:
        with self._database.read() as session:
            return list(session.scalars(self._mine.order_by(Collection.name)))

    def named(self, name: str) -> Collection:
        if found := next((each for each in self.all() if each.name == _tidied(name)), None):
            return found
        raise NotFoundError(f'There is no collection named "{name}"; make one with `llm-os add --collection`.')

    def of_documents(self) -> dict[str, list[str]]:
        """The names of each document's collections."""
        query = self._mine.join(Membership).with_only_columns(Membership.document_id, Collection.name)
        names: dict[str, list[str]] = {}
        with self._database.read() as session:
            for document, name in session.execute(query.order_by(Collection.name)):
                names.setdefault(document, []).append(name)
        return names

    def put(self, document_id: str, names: abc.Collection[str], *, only: bool = False) -> None:
        """Puts the document in these collections, making any that are new. With `only`, takes it out of the rest."""
        with self._database.write() as session:
            if not session.scalar(
                select(Document.id).where(Document.id == document_id, Document.user_id == self._user_id)
            ):
                raise NotFoundError("That document is not in your library; it may have been deleted.")
            if only:
                session.execute(delete(Membership).where(Membership.document_id == document_id))
            for name in map(_tidied, names):
                found = session.scalar(self._mine.where(Collection.name == name))
                session.add(collection := found or Collection(user_id=self._user_id, name=name))
                session.flush()
                session.merge(Membership(collection_id=collection.id, document_id=document_id))

    def delete(self, collection_id: str) -> None:
        """Its documents stay in the library."""
        with self._database.write() as session:
            session.execute(
                delete(Collection).where(Collection.id == collection_id, Collection.user_id == self._user_id)
            )


def _tidied(name: str) -> str:
    if not 0 < len(name := " ".join(storable(name).split())) <= 100:
        raise UserError("A collection's name needs 1 to 100 characters; choose another.")
    return name
