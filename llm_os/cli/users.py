"""`user`."""

import sys

import click

from llm_os.cli.invocation import Invocation, invoked

_from_stdin = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group()
def user() -> None:
    """Add and list users, and set their passwords."""


@user.command()
@click.argument("name")
@_from_stdin
@click.option("--admin", is_flag=True, help="May add users and choose models.")
@invoked
def add(call: Invocation, name: str, password_stdin: bool, admin: bool) -> None:
    """Add a user."""
    added = call.service.accounts.add(call.account.user, name, _password(password_stdin), admin=admin)
    call.show({"name": added.name}, f"{added.name}: added")


@user.command("password")
@click.argument("name")
@_from_stdin
@invoked
def set_password(call: Invocation, name: str, password_stdin: bool) -> None:
    """Set a user's password, which signs them out everywhere."""
    call.service.accounts.set_password(call.account.user, name, _password(password_stdin))
    call.show({"name": name}, f"{name}: password set")


@user.command("list")
@invoked
def list_users(call: Invocation) -> None:
    """List the users, the owner first."""
    for each in call.service.accounts.everyone(call.account.user):
        call.show({"name": each.name, "admin": each.is_admin}, each.name + "\tadmin" * each.is_admin)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
