"""`models`: the built-in models."""

import sys

import click

from llm_os.cli.invocation import Invocation, invoked
from storage.errors import UserError


@click.group()
def models() -> None:
    """List and download built-in models."""


@models.command("list")
@invoked
def list_models(call: Invocation) -> None:
    """List the built-in models, best first."""
    from assistants.models.builtin.catalog import ENTRIES, LISTED

    installed = call.service.models.builtin.installed()
    for name in dict.fromkeys([*(entry.name for entry in LISTED), *installed]):
        state = "installed" if name in installed else f"{ENTRIES[name].bytes / 1e9:.1f} GB"
        note = ENTRIES[name].note if name in ENTRIES else ""
        call.show({"name": name, "installed": name in installed}, f"{name}\t{state}\t{note}")


@models.command()
@click.argument("name", default="")
@click.option("--yes", is_flag=True, help="Download without asking.")
@invoked
def add(call: Invocation, name: str, yes: bool) -> None:
    """Install a model and make it the default.

    NAME is one from the list, a GGUF file, or owner/repository[/file.gguf] on Hugging Face. Without it, the first on
    the list that can be downloaded.
    """
    name = install_first(call, name, yes=yes)
    call.show({"name": name, "installed": True}, f"{name}: installed")


def install_default(call: Invocation, *, yes: bool) -> None:
    """If it is a built-in model that is not there yet."""
    models = call.service.models
    if (default := models.default() or "").startswith("builtin:") and models.problem():
        install_first(call, default.removeprefix("builtin:"), yes=yes)


def install_first(call: Invocation, name: str, *, yes: bool) -> str:
    """Installs the named model, or else the best that the hub lets through."""
    from tqdm import tqdm

    from assistants.models.builtin.catalog import LISTED

    builtin, user = call.service.models.builtin, call.account.user
    names = [name] if name else [entry.name for entry in LISTED]
    for candidate in names:
        try:
            entry = builtin.measure(user, candidate)
            break
        except UserError as error:
            if candidate == names[-1]:
                raise
            click.echo(error, err=True)
    if not entry.path(builtin.folder).exists():
        click.echo(f"{entry.name} is a download of {entry.bytes / 1e9:.2f} GB.", err=True)
        if not yes and sys.stdin.isatty():
            click.confirm("Download it?", default=True, abort=True, err=True)
    with call.working(lambda job: job.kind == "download") as pause:
        builtin.install(user, entry.name)
        with tqdm(total=100, bar_format="{l_bar}{bar}| {elapsed}", disable=None) as bar:
            while job := builtin.download():
                if job.failed:
                    raise UserError(job.note)
                bar.n = round(job.progress * 100)
                bar.set_description(job.note)
                pause(0.2)
    if entry.name not in builtin.installed():
        raise UserError("The download was cancelled; start it again.")
    return entry.name
