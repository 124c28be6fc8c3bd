"""LLM OS: a self-hosted assistant for documents and numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assistants.kernel.hooks import BlockedError, Moment, hook
    from assistants.kernel.tools import ToolError
    from llm_os.python.tools import tool

__all__ = ["BlockedError", "Moment", "ToolError", "hook", "tool"]

# Each is imported on first use, so that the command line starts fast.
_HOMES = {
    "assistants.kernel.hooks": ("BlockedError", "Moment", "hook"),
    "assistants.kernel.tools": ("ToolError",),
    "llm_os.python.tools": ("tool",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'llm_os' has no attribute {name!r}")
