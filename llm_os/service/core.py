"""The service that every face calls, and the part of it that belongs to one user."""

from dataclasses import dataclass
from pathlib import Path

from knowledge.engine import Engine
from knowledge.library import Added, Library
from llm_os.service.accounts import Accounts
from llm_os.service.conversations import Conversations
from llm_os.service.imports import Imports
from llm_os.service.models import Models
from llm_os.service.preferences import Preferences
from llm_os.service.search_models import SearchModels
from llm_os.settings import Settings
from storage.store import Store
from storage.tables import User

SAMPLE = Path(__file__).with_name("sample-annual-report.pdf")


@dataclass(frozen=True)
class Account:
    user: User
    library: Library
    conversations: Conversations
    imports: Imports

    def add_sample(self) -> Added:
        return self.library.add(SAMPLE.name, SAMPLE.read_bytes())


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.home, settings.database_url)
        self.accounts = Accounts(self.store.database)
        self.preferences = Preferences(self.store.database)
        self.search_models = SearchModels(settings, self.store, self.preferences)
        self.engine = Engine(self.store, self.search_models.chosen)
        self.models = Models(settings, self.store, self.preferences)

    def account(self, user: User) -> Account:
        library, conversations = Library(self.engine, user.id), Conversations(self.store, self.models, user.id)
        return Account(user, library, conversations, Imports(self.settings, self.store, user, library))
