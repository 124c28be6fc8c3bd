"""Tokens and their cost, in words."""

from assistants.kernel.events import Usage
from llm_os.web.strings import t


def used(usage: Usage, cost: float | None) -> str:
    tokens = t("tokens_used", given=usage.input_tokens, made=usage.output_tokens)
    return f"{tokens} · {t('cost_unknown') if cost is None else f'${cost:.4f}'}"
