"""A user of the service, who waits for what they asked for."""

from tests.support.app import until


class Person:
    def __init__(self, account):
        self.user, self.library, self.conversations = account.user, account.library, account.conversations

    def add(self, name, content, password=None):
        return self.settled(self.library.add(name, content, password).document.id)

    def settled(self, document_id):
        until(lambda: self.library.document(document_id).status != "reading")
        return self.library.document(document_id)

    def ask(self, question, conversation=None, **options):
        self.run = self.conversations.ask(question, conversation, **options)
        return self.finished(self.run)

    def state(self, run):
        return self.conversations.runs(run.conversation_id)[run.id]

    def finished(self, run):
        until(lambda: self.state(run).finished)
        return self.state(run)

    def found(self, query, **options):
        return [(hit.document, hit.page) for hit in self.library.search(query, **options)]


def results(state):
    return [call.result for _, call in state.calls()]
