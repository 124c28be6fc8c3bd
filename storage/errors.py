"""The errors that a user can meet. They live in the lowest layer so that every layer can raise them."""


class UserError(Exception):
    """Its text is the sentence that the user reads: the cause, then the remedy."""


class NotFoundError(UserError):
    """Also raised for what belongs to someone else, so that its existence stays private."""


class NotAllowedError(UserError):
    pass


class ConflictError(UserError):
    """The request is sound, but not in the state that things are in."""


class OutageError(UserError):
    """Something that the server stands on is out of order. The same request may work later."""


def missing_extra(extra: str, purpose: str) -> UserError:
    return UserError(f'{purpose} needs the {extra} extra; in the checkout, run pip install ".[{extra}]".')
