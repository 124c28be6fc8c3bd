"""Encrypts the secrets that the database holds, with a key kept outside it."""

from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from storage.errors import UserError
from storage.files import Files

KEY_FILE = "secret.key"


class Vault:
    """The file holds a key on each line. The first seals; the others came with backups that were restored."""

    def __init__(self, files: Files) -> None:
        self._files = files
        if not files.exists(KEY_FILE):
            files.write(KEY_FILE, Fernet.generate_key())
        self._fernet = self._load()

    def seal(self, secret: str | None) -> str | None:
        return self._fernet.encrypt(secret.encode()).decode() if secret else None

    def open(self, sealed: str | None) -> str | None:
        if not sealed:
            return None
        with suppress(InvalidToken):
            return self._fernet.decrypt(sealed).decode()
        self._fernet = self._load()  # another process may have restored a backup
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken as error:
            raise UserError("A stored key or password does not match secret.key; enter it again.") from error

    def keys(self) -> list[bytes]:
        return self._files.read(KEY_FILE).split()

    def add_keys(self, keys: list[bytes]) -> None:
        """Raises `ValueError` for what is not a key."""
        self._fernet = MultiFernet(map(Fernet, keys := list(dict.fromkeys([*self.keys(), *keys]))))
        self._files.write(KEY_FILE, b"\n".join(keys))

    def _load(self) -> MultiFernet:
        try:
            return MultiFernet(map(Fernet, self.keys()))
        except ValueError as error:
            raise UserError("secret.key is damaged; put back a copy, or delete it and enter keys again.") from error
