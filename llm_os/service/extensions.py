"""What an admin has added to the server: tools, MCP servers, hooks and guardrails."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from assistants.extensions.mcp_config import Server, read_servers, typed_server
from assistants.extensions.python import Plugins
from assistants.front_matter import text_in, validated
from assistants.guardrails import Guardrails
from assistants.kernel.hooks import Hook
from assistants.kernel.tools import Tool
from llm_os.service.accounts import require_admin
from llm_os.service.preferences import Preferences
from storage.errors import UserError
from storage.store import Store
from storage.tables import User

if TYPE_CHECKING:
    from assistants.extensions.mcp_connection import Connection
    from assistants.extensions.mcp_hub import Hub

_PYTHON_SECONDS = 120


@dataclass(frozen=True)
class Additions:
    tools: dict[str, list[Tool]]  # by the name of an MCP server or of a Python tool
    hooks: list[Hook]  # in Python
    connections: "list[Connection]"
    problems: list[str]


class Extensions:
    def __init__(self, store: Store, preferences: Preferences) -> None:
        self._vault = store.vault
        self._preferences = preferences
        self._plugins = Plugins(store.home)
        self._file = store.home / "mcp.json"
        self._hub: Hub | None = None
        self._starting = threading.Lock()

    def added(self, *, wait: bool = False, again: bool = False) -> Additions:
        """With `wait`, MCP servers that have only just been started get some time to answer."""
        loaded, (servers, problems) = self._plugins.load(), self._servers()
        if not (loaded.tools or servers or self._hub):
            return Additions({}, loaded.hooks, [], [*loaded.problems, *problems])
        from assistants.extensions.wrapping import wrapped
        from assistants.specialists.toolbox import RESERVED

        offers = [(each.name, [wrapped(each, _PYTHON_SECONDS)]) for each in loaded.tools]
        connections = self._started().connect(servers, wait=wait, again=again) if servers or self._hub else []
        offers += [(each.name, list(map(wrapped, self._started().tools(each)))) for each in connections]
        tools: dict[str, list[Tool]] = {}
        taken = set(RESERVED)
        for name, offered in offers:
            if clash := taken & (names := {name, *(each.name for each in offered)}):
                problems.append(f"{name}: The name {min(clash)} is taken; choose another.")
            else:
                tools[name], taken = offered, taken | names
        return Additions(tools, loaded.hooks, connections, [*loaded.problems, *problems])

    def wait_for_servers(self) -> None:
        if self._hub:
            self.added(wait=True)

    def hooks(self) -> list[Hook]:
        return [*self.guardrails().hooks(), *self._plugins.load().hooks]

    def close(self) -> None:
        with self._starting:
            hub, self._hub = self._hub, None
        if hub:
            hub.close()

    def guardrails(self) -> Guardrails:
        return Guardrails.model_validate(self._preferences.get("guardrails", {}))

    def set_guardrails(self, by: User, **values: Any) -> None:
        require_admin(by)
        self._preferences.set("guardrails", validated(Guardrails, values).model_dump())

    def saved_servers(self) -> list[str]:
        """Those from Settings, as against those from the file."""
        return list(self._preferences.get("mcp", {}))

    def add_server(self, by: User, name: str, target: str, secrets: str = "") -> None:
        """`target` is a command line, an address, or `mcpServers` JSON, which needs no name."""
        require_admin(by)
        if target.lstrip().startswith("{"):
            servers, problems = read_servers(target)
            if problems:
                raise UserError(problems[0])
        elif name.strip():
            servers = {name.strip()[:64]: typed_server(target, secrets)}
        else:
            raise UserError("The server has no name; type one.")
        sealed = {name: self._vault.seal(server.model_dump_json()) for name, server in servers.items()}
        self._preferences.set("mcp", self._preferences.get("mcp", {}) | sealed)

    def remove_server(self, by: User, name: str) -> None:
        require_admin(by)
        self._preferences.set(
            "mcp", {key: each for key, each in self._preferences.get("mcp", {}).items() if key != name}
        )

    def _servers(self) -> tuple[dict[str, Server], list[str]]:
        """The file wins over Settings."""
        servers, problems = {}, []
        for name, sealed in self._preferences.get("mcp", {}).items():
            try:
                servers[name] = Server.model_validate_json(self._vault.open(sealed) or "")
            except UserError as error:
                problems.append(f"{name}: {error}")
        try:
            if self._file.exists():
                listed, faults = read_servers(text_in(self._file.read_bytes()))
                servers |= listed
                problems += [f"mcp.json, {fault}" for fault in faults]
        except (UserError, OSError) as error:
            problems.append(f"mcp.json: {error}")
        return {name: server for name, server in servers.items() if not server.disabled}, problems

    def _started(self) -> "Hub":
        from assistants.extensions.mcp_hub import Hub

        with self._starting:
            self._hub = self._hub or Hub()
            return self._hub
