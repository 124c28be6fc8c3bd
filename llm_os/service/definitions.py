"""One user's skills and assistants."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any, Literal

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from assistants import front_matter
from assistants.skills import reading
from assistants.skills.reading import Head, Skill
from assistants.specialists.roles import Role
from knowledge.collection import Collections
from llm_os.service.extensions import Extensions
from llm_os.service.models import Models
from storage.errors import NotFoundError, UserError
from storage.store import Store
from storage.tables import Conversation, Definition, Schedule

Kind = Literal["skill", "assistant"]

MAX_OF_A_KIND = 50
_OWN = (
    select(Definition.name, Definition.text, Definition.files)
    .where(Definition.user_id == bindparam("user"), Definition.kind == bindparam("kind"))
    .order_by(Definition.name)
)
_parsed: Any = lru_cache(256)(front_matter.parse)


class Skills:
    def __init__(self, store: Store, user_id: str) -> None:
        self._store = store
        self._user_id = user_id

    def all(self) -> list[Skill]:
        """A user's own takes the place of the server's of that name, and the server's that of a built-in one."""
        with self._store.database.read() as session:
            rows = session.connection().execute(_OWN, {"user": self._user_id, "kind": "skill"}).all()
        own = [Skill(_parsed(text, Head), "own", files, partial(self._files, name)) for name, text, files in rows]
        shared, _ = reading.in_folder(self._store.home / "skills")
        return list({each.name.casefold(): each for each in (*reading.built_in(), *shared, *own)}.values())

    def problems(self) -> list[str]:
        return reading.in_folder(self._store.home / "skills")[1]

    def add(self, uploaded: Mapping[str, bytes]) -> str:
        """Replaces the user's skill of the same name, and gives that name."""
        try:
            head, files = reading.from_upload(uploaded)
        except UserError as error:
            raise UserError(f"{next(iter(uploaded), 'The folder').partition('/')[0]}: {error}") from error
        with self._store.database.write() as session:
            _save(session, self._user_id, "skill", head, files=sorted(files), archive=reading.zipped(files))
        return head.name

    def remove(self, name: str) -> None:
        with self._store.database.write() as session:
            _remove(session, self._user_id, "skill", name)

    def _files(self, name: str) -> dict[str, bytes]:
        with self._store.database.read() as session:
            if (row := session.get(Definition, (self._user_id, "skill", name))) is None:
                raise NotFoundError(f"The skill {name} was deleted.")
            return reading.unzipped(row.archive or b"")


class Assistants:
    def __init__(self, store: Store, user_id: str, models: Models, extensions: Extensions) -> None:
        self._store = store
        self._user_id = user_id
        self._models = models
        self._extensions = extensions

    def all(self) -> list[Role]:
        with self._store.database.read() as session:
            rows = session.connection().execute(_OWN, {"user": self._user_id, "kind": "assistant"})
            return [_parsed(text, Role) for _, text, _ in rows]

    def named(self, name: str) -> Role:
        roles = self.all()
        if role := next((each for each in roles if each.name.casefold() == name.strip().casefold()), None):
            return role
        held = ", ".join(each.name for each in roles) or "none"
        raise NotFoundError(f"You have no assistant named {name}; yours are: {held}.")

    def tool_choices(self) -> list[str]:
        from assistants.specialists.toolbox import TOOLS

        return [*TOOLS, "delegate", *self._extensions.added().tools]

    def tool_names(self) -> list[str]:
        """The choices, and the single tools of each MCP server."""
        single = (each.name for group in self._extensions.added().tools.values() for each in group)
        return list(dict.fromkeys([*self.tool_choices(), *single]))

    def add(self, file_name: str, content: bytes) -> Role:
        """Replaces the assistant of the same name."""
        try:
            return self.save(front_matter.parse(front_matter.text_in(content), Role, name=PurePath(file_name).stem))
        except UserError as error:
            raise UserError(f"{file_name}: {error}") from error

    def save(self, role: Role, former: str | None = None) -> Role:
        """With `former`, it takes that one's place; an empty one means that it must be new."""
        role = self._checked(role)
        if former is not None and any(
            former != each.name and each.name.casefold() == role.name.casefold() for each in self.all()
        ):
            raise UserError(f"You have an assistant named {role.name}; choose another name.")
        with self._store.database.write() as session:
            if former:
                _remove(session, self._user_id, "assistant", former)
                self._move_chats(session, former, role.name)
            _save(session, self._user_id, "assistant", role)
        return role

    def remove(self, name: str) -> None:
        """Its conversations go on with the orchestrator."""
        name = self.named(name).name
        with self._store.database.write() as session:
            _remove(session, self._user_id, "assistant", name)
            self._move_chats(session, name, None)

    def _move_chats(self, session: Session, name: str, to: str | None) -> None:
        theirs = Conversation.user_id == self._user_id, Conversation.assistant == name
        session.execute(update(Conversation).where(*theirs).values(assistant=to))
        for task in session.scalars(select(Schedule).where(Schedule.user_id == self._user_id)):
            if task.options.get("assistant") == name:
                task.options = {**task.options, "assistant": to}

    def missing(self, role: Role) -> str:
        """Names the first tool, skill or collection of the assistant's that is not there."""
        offered = {
            "tool": (role.tools, self.tool_names()),
            "skill": (role.skills, [each.name for each in Skills(self._store, self._user_id).all()]),
            "collection": (
                role.collections,
                [each.name for each in Collections(self._store.database, self._user_id).all()],
            ),
        }
        for kind, (named, choices) in offered.items():
            if unknown := next((name for name in named if name not in choices), None):
                others = f", or choose from: {', '.join(choices)}" if choices else ""
                return f"There is no {kind} named {unknown}; add it, or take it out{others}."
        return ""

    def _checked(self, role: Role) -> Role:
        from assistants.specialists.toolbox import RESERVED

        added = self._extensions.added(wait=bool(role.tools)).tools
        if role.name.casefold() in RESERVED or role.name in added:
            raise UserError(f"The name {role.name} is taken by a built-in specialist or a tool; choose another.")
        if missing := self.missing(role):
            raise UserError(missing)
        choices = self._models.choices() if role.model else []
        model = next((each for each in choices if role.model in (each, each.partition(":")[2])), role.model)
        self._models.check_offered(model)
        return role.model_copy(update={"model": model})


def _save(session: Session, user_id: str, kind: Kind, definition: Head | Role, **more: object) -> None:
    mine = select(Definition).where(Definition.user_id == user_id, Definition.kind == kind)
    names = session.scalars(mine.with_only_columns(Definition.name)).all()
    name = next((each for each in names if each.casefold() == definition.name.casefold()), definition.name)
    if name not in names and len(names) >= MAX_OF_A_KIND:
        raise UserError(f"You have {MAX_OF_A_KIND} {kind}s, the limit; delete one first.")
    text = front_matter.write(definition.model_copy(update={"name": name}))
    front_matter.parse(text, type(definition))  # what cannot be read back is not stored
    session.merge(Definition(user_id=user_id, kind=kind, name=name, text=text, **more))


def _remove(session: Session, user_id: str, kind: Kind, name: str) -> None:
    own = Definition.user_id == user_id, Definition.kind == kind, Definition.name == name
    if not session.connection().execute(delete(Definition).where(*own)).rowcount:
        raise NotFoundError(f"You have no {kind} of your own named {name}.")
