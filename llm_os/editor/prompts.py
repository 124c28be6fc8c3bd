"""Reads the blocks of an editor's prompt."""

import binascii
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from acp import schema

from knowledge.folders import add_file
from knowledge.library import Library
from knowledge.readers.formats import READERS
from llm_os.service.narration import fenced
from storage.errors import UserError
from storage.tables import Document


@dataclass
class Prompt:
    parts: list[str] = field(default_factory=list)
    attachments: list[Document] = field(default_factory=list)
    images: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


def read_prompt(blocks: Sequence[object], library: Library) -> Prompt:
    """A file that the library can read is added to it, as one dropped in the chat is."""
    prompt = Prompt()
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                prompt.parts.append(block.text)
            case schema.ImageContentBlock():
                prompt.images.append(f"data:{block.mime_type};base64,{block.data}")
            case schema.ResourceContentBlock() if block.uri.startswith("file:"):
                path = Path(url2pathname(urlsplit(block.uri).path))
                if path.suffix.lower() not in READERS:
                    raise UserError(f"{path.name} is not a kind of file that the library reads; paste its text.")
                prompt.attachments.append(add_file(library, path, path.name).document)
            case schema.ResourceContentBlock():
                prompt.parts.append(block.uri)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                prompt.parts.append(f"{_name(resource.uri)}:\n{fenced(resource.text)}")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as resource):
                try:
                    prompt.attachments.append(library.add(_name(resource.uri), b64decode(resource.blob)).document)
                except binascii.Error as error:
                    raise UserError(f"{_name(resource.uri)} is not in base64; send it again.") from error
            case _:
                raise UserError("A prompt can hold text, images and files, and no sound.")
    return prompt


def _name(uri: str) -> str:
    return PurePosixPath(unquote(urlsplit(uri).path)).name or "file"
