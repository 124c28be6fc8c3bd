"""`collections`."""

import click

from llm_os.cli.invocation import Invocation, invoked

_WHO = click.argument("who", metavar="[USER]", required=False)
_EVERYONE = click.option("--everyone", is_flag=True, help="In place of a user.")


@click.group()
def collections() -> None:
    """List and share collections. `add --collection` makes one."""


@collections.command("list")
@invoked
def list_collections(call: Invocation) -> None:
    """Your own with their shares, then those that are shared with you."""
    held = call.account.library.collections
    for each in held.all():
        shares = [{"user": g.user, "access": g.access} for g in held.grants(each.id)] if each.access == "own" else []
        said = ", ".join(f"{share['user'] or 'everyone'} may {share['access']}" for share in shares)
        call.show({**vars(each), "shares": shares}, f"{each.name}\t{each.access}\t{said}".strip())


@collections.command()
@click.argument("name")
@_WHO
@_EVERYONE
@click.option("--edit", is_flag=True, help="They may also add documents, and take any out.")
@invoked
def share(call: Invocation, name: str, who: str | None, everyone: bool, edit: bool) -> None:
    """Let a user, or everyone, read a collection."""
    held = call.account.library.collections
    held.share(held.named(name).id, _user_id(call, who, everyone), "edit" if edit else "read")
    call.show({"name": name, "user": who}, f"{name}: shared with {who or 'everyone'}")


@collections.command()
@click.argument("name")
@_WHO
@_EVERYONE
@invoked
def unshare(call: Invocation, name: str, who: str | None, everyone: bool) -> None:
    """Take a share back, with effect at once."""
    held = call.account.library.collections
    held.share(collection := held.named(name).id, _user_id(call, who, everyone), None)
    left = ", ".join(grant.user or "everyone" for grant in held.grants(collection)) or "nobody"
    call.show({"name": name, "user": who}, f"{name}: now shared with {left}")


def _user_id(call: Invocation, who: str | None, everyone: bool) -> str | None:
    if everyone == (who is not None):
        raise click.UsageError("Give either a user or --everyone.")
    return None if who is None else call.service.accounts.named(who).id
