"""Tokens and their cost, in words."""

from assistants.kernel.events import Usage
from llm_os.service.quotas import Spent
from llm_os.web.strings import t
from storage.tables import User


def used(usage: Usage, cost: float | None) -> str:
    tokens = t("tokens_used", given=usage.input_tokens, made=usage.output_tokens)
    return f"{tokens} · {t('cost_unknown') if cost is None else f'${cost:.4f}'}"


def against_quota(user: User, spent: Spent) -> str:
    """A model with no known price adds to the tokens alone, and that is said."""
    tokens, dollars = f"{spent.tokens:,}", f"${spent.dollars:,.2f}"
    if user.monthly_tokens is not None:
        tokens = t("of_quota", used=tokens, quota=f"{user.monthly_tokens:,}")
    if user.monthly_dollars is not None:
        dollars = t("of_quota", used=dollars, quota=f"${user.monthly_dollars:,.2f}")
    if spent.tokens and spent.unpriced_tokens == spent.tokens and user.monthly_dollars is None:
        return f"{t('tokens', count=tokens)} · {t('cost_unknown')}"
    parts = [t("tokens", count=tokens), dollars, spent.unpriced_tokens and t("unpriced", n=spent.unpriced_tokens)]
    return " · ".join(part for part in parts if part)
