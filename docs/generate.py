"""Writes the generated parts of settings.md, from .env.example and from the commands themselves.

python -m docs.generate
"""

import re
from pathlib import Path

import click

from llm_os.cli.main import cli

PAGE = Path(__file__).with_name("settings.md")
_SETTING = re.compile(r"^## (?P<topic>.+)$|^# (?P<meaning>.+)\n(?P<lines>(?:# [A-Z_]+=.*\n)+)", re.MULTILINE)
_COMMON = ("user", "as_json")
_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def variables():
    yield "| Variable, with its default or an example | Meaning |\n|---|---|"
    for found in _SETTING.finditer((PAGE.parents[1] / ".env.example").read_text(encoding="utf-8")):
        names = ", ".join(f"`{line[2:].removesuffix('=')}`" for line in (found["lines"] or "").splitlines())
        yield f"| **{found['topic']}** | |" if found["topic"] else f"| {names} | {found['meaning']} |"


def commands():
    yield "| Command | Does | Options |\n|---|---|---|"
    for context in _leaves(click.Context(cli, info_name="llm-os")):
        command = context.command
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        helps = (
            each.get_help_record(context)
            for each in command.params
            if isinstance(each, click.Option) and each.name not in _COMMON
        )
        options = "<br>".join(f"`{flag}` {meaning}".strip() for flag, meaning in filter(None, helps))
        options = re.sub(r"INTEGER RANGE|INTEGER", "N", re.sub(r"\[[^\]]*x[<>]=[^\]]*\]", "", options))
        cells = f"`{usage}`", " ".join(command.help.split()), options
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _leaves(context):
    if not isinstance(context.command, click.Group):
        yield context
    for name, command in getattr(context.command, "commands", {}).items():
        yield from _leaves(click.Context(command, context, name))


def page():
    parts = {"variables": variables, "commands": commands}
    return _PART.sub(lambda old: old[1] + "\n".join([*parts[old[2]](), old[3]]), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
