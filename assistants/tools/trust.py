"""Whether a conversation holds text that neither the user nor the admin wrote, and that may be steering the model."""

from assistants.kernel.journal import Journal

# Their results hold only the user's words, the model's own, or a number. A specialist's calls are judged one by one.
_HARMLESS = {"calculate", "ask_user", "remember", "forget", "update_notes", "load_skill", "delegate", "hand_off"}
_EMPTY_HANDED = {"search_library", "search_memory", "web_search"}  # harmless when they find nothing


def has_read_outside_text(journal: Journal) -> bool:
    runs = [*journal.history, journal.state]
    return any(run.started.attachments for run in runs) or any(
        call.result is not None
        and call.approved is not False
        and call.call.name not in _HARMLESS
        and bool(call.result.sources or call.call.name not in _EMPTY_HANDED)
        for run in runs
        for _, call in run.calls()
    )


def has_read_documents(journal: Journal) -> bool:
    """As above, but trusting the replies of the tools that an admin added."""
    kinds = {source.kind for source in journal.sources.by_number.values()}
    return bool(kinds - {"calculation", "tool"}) or any(
        run.started.attachments for run in (*journal.history, journal.state)
    )
