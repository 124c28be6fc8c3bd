"""Every built-in tool, and which tools one run may use."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from assistants.kernel.tools import Tool
from assistants.specialists.roles import ORCHESTRATOR, SPECIALISTS, STAGES, SWITCHES
from assistants.tools import memory, schedules, skills
from assistants.tools.analysis import chart, code, files, tables
from assistants.tools.calculator import calculate
from assistants.tools.conversation import ask_user, read_source
from assistants.tools.finance import companies, market, prices
from assistants.tools.library import read_document, search_library
from assistants.tools.sandbox.tiers import sandbox_tier
from assistants.tools.web.fetch import fetch_url
from assistants.tools.web.search import web_search
from storage.errors import UserError

TOOLS = {
    each.name: each
    for each in (
        *(search_library, read_document, web_search, fetch_url, calculate, read_source, ask_user),
        *(memory.remember, memory.forget, memory.search_memory, memory.update_notes),
        *(schedules.schedule_task, schedules.list_schedules, schedules.cancel_schedule),
        *(skills.load_skill, skills.run_skill_script),
        *(code.run_python, code.run_shell, tables.load_tables, tables.run_sql, chart.draw_chart),
        *(files.list_files, files.read_file, files.search_files, files.write_file, files.edit_file),
        *(market.find_ticker, market.get_quote, market.get_news, market.get_analyst_views, market.get_exchange_rate),
        *(prices.get_price_history, prices.compare_returns),
        *(companies.get_statements, companies.compare_companies, companies.add_filing),
    )
}
# Tools, assistants and models' roles are switched and staffed by name, so nothing that is added may take one of these.
RESERVED = frozenset([*TOOLS, *SPECIALISTS, *STAGES, ORCHESTRATOR.name, "delegate", "hand_off", "fallback", "cheap"])
MAX_TOOLS = 120  # OpenAI takes 128


class Toolbox:
    def __init__(
        self, added: Mapping[str, Sequence[Tool]], switched_off: Collection[str], needs_approval: Collection[str]
    ) -> None:
        """`added` holds an admin's tools, by the name of their MCP server or their own."""
        self.groups = {name: [each.name for each in group] for name, group in added.items()}
        self._tools = TOOLS | {each.name: each for group in added.values() for each in group}
        if unknown := ", ".join(sorted({*needs_approval} - self._tools.keys())):
            raise UserError(f"LLM_OS_APPROVE names no such tool: {unknown}. Choose from: {', '.join(self._tools)}.")
        self._needs_approval = needs_approval
        self.off = {
            *switched_off,
            *(name for off in switched_off for name in SWITCHES.get(off) or self.groups.get(off, ())),
        }

    def knows(self, name: str) -> bool:
        return name in (*self._tools, *self.groups, "delegate")

    def get(self, name: str) -> Tool | None:
        """None if it is switched off, or is not on this server."""
        if (
            name in self.off
            or name not in self._tools
            or (name == code.run_shell.name and sandbox_tier() != "bubblewrap")
        ):
            return None
        return replace(self._tools[name], needs_approval=True) if name in self._needs_approval else self._tools[name]

    def each(self, names: Iterable[str]) -> list[Tool]:
        wanted = dict.fromkeys(each for name in names for each in self.groups.get(name, [name]))
        return list(filter(None, map(self.get, wanted)))[:MAX_TOOLS]
