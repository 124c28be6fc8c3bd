"""What each user has spent in a month, and what their quotas leave them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from assistants.kernel.events import Usage
from llm_os.service.accounts import DISABLED
from storage.errors import NotAllowedError
from storage.tables import Spending, User

_STANDING = select(User.disabled, User.monthly_tokens, User.monthly_dollars).where(User.id == bindparam("user"))
_FIRST = insert(Spending)
_MORE = (
    update(Spending)
    .where(Spending.user_id == bindparam("user"), Spending.month == bindparam("of"), Spending.model == bindparam("by"))
    .values(
        calls=Spending.calls + 1,
        input_tokens=Spending.input_tokens + bindparam("read"),
        output_tokens=Spending.output_tokens + bindparam("written"),
        dollars=Spending.dollars + bindparam("cost"),
    )
)


class QuotaError(NotAllowedError):
    pass


@dataclass(frozen=True)
class Spent:
    calls: int
    tokens: int
    dollars: float
    unpriced_tokens: int  # of models whose price is not known, which no quota on cost can count


@dataclass(frozen=True)
class Allowance:
    tokens: float = math.inf
    dollars: float = math.inf

    def check(self) -> None:
        if self.tokens <= 0 or self.dollars <= 0:
            what = "tokens" if self.tokens <= 0 else "cost"
            raise QuotaError(f"This month's quota of {what} is used up; ask an admin, or wait for the 1st (UTC).")


def this_month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"


def charge(session: Session, user_id: str, model: str, usage: Usage, dollars: float | None) -> None:
    month, read, written = this_month(), usage.input_tokens, usage.output_tokens
    more = {"user": user_id, "of": month, "by": model, "read": read, "written": written, "cost": dollars or 0.0}
    if not session.connection().execute(_MORE, more).rowcount:
        row = {"user_id": user_id, "month": month, "model": model, "calls": 1, "dollars": dollars}
        session.connection().execute(_FIRST, row | {"input_tokens": read, "output_tokens": written})


def spent(session: Session, user_id: str, month: str) -> Spent:
    rows = session.scalars(select(Spending).where(Spending.user_id == user_id, Spending.month == month)).all()
    return Spent(
        sum(row.calls for row in rows),
        sum(row.input_tokens + row.output_tokens for row in rows),
        sum(row.dollars or 0 for row in rows),
        sum(row.input_tokens + row.output_tokens for row in rows if row.dollars is None),
    )


def allowance(session: Session, user_id: str) -> Allowance:
    """Refuses a user who is disabled or gone."""
    standing = session.connection().execute(_STANDING, {"user": user_id}).first()
    if standing is None or standing.disabled:
        raise NotAllowedError(DISABLED)
    _, tokens, dollars = standing
    if tokens is None and dollars is None:
        return Allowance()
    used = spent(session, user_id, this_month())
    return Allowance(
        math.inf if tokens is None else tokens - used.tokens, math.inf if dollars is None else dollars - used.dollars
    )
