"""What the loop needs of a model."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from assistants.kernel.events import Reply
from storage.errors import UserError

Message = dict[str, Any]  # in the chat-completions format
OnText = Callable[[str, str], None]  # new answer text, new reasoning


class ModelError(UserError):
    pass


class ReplyCutError(ModelError):
    """The stream broke off, so asking again may work."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], on_text: OnText) -> Reply: ...
