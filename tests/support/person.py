"""A user of the service, who waits for what they asked for."""

from tests.support.app import until


class Person:
    def __init__(self, account):
        self.user, self.library, self.conversations = account.user, account.library, account.conversations
        self.account = account
        self.memory, self.skills, self.assistants = account.memory, account.skills, account.assistants

    def add(self, name, content, password=None):
        return self.settled(self.library.add(name, content, password).document.id)

    def settled(self, document_id):
        def searchable():
            work = self.library.work([self.library.document(document_id)]).get(document_id)
            return work is None or work.stage == "embedding"

        until(searchable, 120)
        return self.library.document(document_id)

    def ask(self, question, conversation=None, **options):
        self.run = self.conversations.ask(question, conversation, **options)
        return self.finished(self.run)

    def waits(self, question, conversation=None):
        """Gives the one thing that the run waits for."""
        self.run = self.conversations.ask(question, conversation)
        until(lambda: (state := self.state(self.run)).parked or state.finished)
        [asked] = self.state(self.run).open_approvals()
        return asked

    def decides(self, asked, approved):
        self.conversations.decide(self.run.id, asked, approved=approved)
        return self.finished(self.run)

    def state(self, run):
        return self.conversations.runs(run.conversation_id)[run.id]

    def finished(self, run):
        until(lambda: self.state(run).finished)
        return self.state(run)

    def text(self, name, content):
        document = self.add(name, content)
        assert document.error is None
        return [page.body for page in self.library.pages(document.id)]

    def found(self, query, **options):
        return [(hit.document, hit.page) for hit in self.library.search(query, **options)]


def results(state):
    return [call.result for _, call in state.calls()]
