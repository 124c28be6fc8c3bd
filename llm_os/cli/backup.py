"""`backup` and `restore`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from llm_os.cli.invocation import Invocation, invoked
from storage.errors import UserError

if TYPE_CHECKING:
    from storage.backup import Contents


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default=".")
@invoked
def backup(call: Invocation, file: Path) -> None:
    """Write everyone's data to FILE, or to a new file in that folder. The server may be running."""
    if file.is_dir():
        file /= f"llm-os-backup-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"
    _report(call, f"Wrote {file}", file, call.service.back_up(call.account.user, file))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Replace the data that is there.")
@invoked
def restore(call: Invocation, file: Path, yes: bool) -> None:
    """Bring back a backup, here or into a cluster. Returns once its documents can be searched by keyword."""
    from llm_os.service.core import Service
    from llm_os.settings import load_settings
    from storage.backup import check, holds_data

    check(file)  # before a damaged database is set aside for it
    call.service = Service(load_settings(), restoring=yes)
    store = call.service.store
    if holds_data(store) and not yes:
        if not sys.stdin.isatty():
            raise UserError("There is data here already, which this would replace; add --yes if that is meant.")
        click.confirm("This replaces every user, chat and document here. Go on?", abort=True, err=True)
    with call.working(lambda job: job.kind in ("index", "tidy")) as pause:
        contents = call.service.restore(call.account.user, file)
        call.see_through({"index", "tidy"}, pause)
    if not call.service.engine.index_is_whole():
        raise UserError("The data is restored, but not yet its search index; start the server, which builds it.")
    _report(call, f"Restored {file}", file, contents)


def _report(call: Invocation, done: str, file: Path, contents: "Contents") -> None:
    counts = ", ".join(f"{name}: {getattr(contents, name)}" for name in ("users", "conversations", "documents"))
    call.show({"file": str(file), **vars(contents)}, f"{done} ({counts}).")
    if contents.missing_files:
        raise UserError(f"{contents.missing_files} stored files were missing and are not in the backup; the rest is.")
