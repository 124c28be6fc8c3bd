"""All that is a user's own, as a zip file that needs no LLM OS to read."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import IO, Any

from assistants import front_matter
from llm_os.service.core import Account
from llm_os.service.described import describe
from llm_os.service.export import export
from llm_os.service.memory_files import give_out
from storage.errors import NotFoundError
from storage.tables import Base
from storage.workspace import fit_name

NAME = "llm-os-export.zip"


def take_out(account: Account, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part in (_personal, _documents, _conversations):
            for name, content in part(account):
                archive.writestr(name, content)


def _personal(account: Account) -> Iterator[tuple[str, bytes | str]]:
    collections = account.library.collections
    owned = [each for each in collections.all() if each.access == "own"]
    about = {
        **_fields(account.user, "name", "is_admin", "time_zone", "memory_off", "created_at"),
        "collections": [
            {"name": each.name, "shares": list(map(asdict, collections.grants(each.id)))} for each in owned
        ],
        "schedules": [
            _fields(s, "question", "cron", "time_zone", "strategy", "next_at") for s in account.schedules.all()
        ],
        "keys": [_fields(key, "name", "created_at", "used_at") for key in account.keys.all()],
        "folders": [folder.path for folder, _ in account.imports.folders()],
        "memories": [_fields(row, "kind", "text", "former", "changed_at") for row in account.memory.rows()],
    }
    yield "account.json", _json(about)
    for name in ("MEMORY.md", "AGENT.md"):
        yield name, give_out(account.memory, name).content
    for role in account.assistants.all():
        yield f"assistants/{role.name}.md", front_matter.write(role)
    for skill in account.skills.all():
        if skill.origin == "own":
            yield f"skills/{skill.name}/SKILL.md", front_matter.write(skill.head)
            yield from ((f"skills/{skill.name}/{name}", content) for name, content in skill.read().items())


def _documents(account: Account) -> Iterator[tuple[str, bytes | str]]:
    library, listed, taken = account.library, [], set[str]()
    collections = library.collections.of_documents()
    for document in library.every_version():
        name = PurePosixPath(document.name)
        stem, suffix = fit_name(name.stem), f".{fit_name(name.suffix)}" * bool(name.suffix)
        path = f"documents/{'replaced/' * document.superseded}{stem}{suffix}"
        path = f"{path.removesuffix(suffix)} {document.id}{suffix}" if path.casefold() in taken else path
        taken.add(path.casefold())
        facts = _fields(document, "id", "name", "url", "superseded", "created_at")
        listed.append({**facts, "collections": collections.get(document.id, []), "file": None})
        with suppress(NotFoundError):  # it was deleted meanwhile
            yield path, library.content(document.id)
            listed[-1]["file"] = path
    yield "documents.json", _json(listed)


def _conversations(account: Account) -> Iterator[tuple[str, bytes | str]]:
    conversations = account.conversations
    for conversation in conversations.all():
        folder = f"conversations/{fit_name(conversation.title)} {conversation.id}"
        with suppress(NotFoundError):
            runs, states = conversations.recent_runs(None, conversation.id), conversations.runs(conversation.id)
            yield f"{folder}/conversation.md", export(conversations, conversation.id, "md").content
            yield f"{folder}/runs.json", _json([describe(run, states) for run in reversed(runs)])
            workspace = conversations.workspace(conversation.id)
            yield from ((f"{folder}/files/{name}", workspace.read(each)) for name, each in workspace.files().items())


def _fields(row: Base, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
