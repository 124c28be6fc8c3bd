"""What a model typed to make a file, which the checker must trace when code reads that file."""

import re
from pathlib import PurePosixPath

from storage.workspace import Workspace

CLEAN = "_clean"  # ends the stem of a table that would otherwise have its upload's name

_LISTS_FILES = re.compile(r"glob|listdir|iterdir|scandir|walk\(|\*\.\w|(?:^|\s)\*(?:\s*$|\s*\|)|grep -\w*[rR]")
_MAX_TYPED = 20


def typed_for(workspace: Workspace, code: str) -> list[list[str]]:
    """Of the files that this code may read."""
    read = [file for name, file in workspace.files().items() if _LISTS_FILES.search(code) or _is_named(name, code)]
    typed = dict.fromkeys(tuple(each) for file in read for each in file.typed)
    return [list(each) for each in typed][-_MAX_TYPED:]


def _is_named(name: str, code: str) -> bool:
    """In quotes or with its suffix, or by its stem as a table or a module."""
    stem = re.escape(PurePosixPath(name).stem.removesuffix(CLEAN))
    return name in code or bool(re.search(rf"(?i)(?:['\"]|\b(?:from|join|import)\s+){stem}\b", code))
