"""What agents and workflows share: the four ways to run one, and going on with a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from assistants.kernel.events import RunStarted
from assistants.kernel.hooks import Hook
from assistants.kernel.journal import Journal
from assistants.kernel.state import RunState
from assistants.kernel.tools import as_text
from llm_os.python.cast import Cast
from llm_os.python.results import Result
from llm_os.python.session import Session, current
from llm_os.python.stream import Plan, Stream
from llm_os.service.queueing import keyed_id
from storage.errors import UserError
from storage.tables import new_id

Input = TypeVar("Input")


class Runner(ABC, Generic[Input]):
    name: str
    model: str | None = None
    hooks: Sequence[Hook] = ()
    memory = False
    max_steps: int | None = None
    session: Session | None = None  # another than the one that the settings give

    async def run(self, prompt: Input, **options: Any) -> Result:
        """Returns when the run is done or waits for a person, and raises `RunError` if it fails."""
        return await _drained(self.run_stream(prompt, **options))

    def run_sync(self, prompt: Input, **options: Any) -> Result:
        return _drained_sync(self.run_stream(prompt, **options))

    def run_stream(
        self, prompt: Input, *, key: str | None = None, context: Any = None, user: str | None = None, **options: Any
    ) -> Stream:
        """A `key` names the run: given again, the run goes on from where it was, or its stored result is returned."""
        variant = self._variant(**options)
        started, conversation_id = variant._started(prompt)

        def begin(plan: Plan) -> None:
            models, account = plan.session.service.models, plan.account
            started.model = models.qualified(variant.model) if variant.model else models.default()
            account.scripts.start(plan.run_id, started, conversation_id)
            if key:
                account.scripts.reopen(plan.run_id)

        return variant._stream(lambda owner: keyed_id(owner, key) if key else new_id(), begin, context, user)

    run_stream_sync = run_stream

    async def resume(self, run: Result | str, **options: Any) -> Result:
        """Goes on with a run that waits, failed or was cut off. `approve`, `reply` and `arguments` decide for it."""
        return await _drained(self._resumed(run, **options))

    def resume_sync(self, run: Result | str, **options: Any) -> Result:
        return _drained_sync(self._resumed(run, **options))

    @abstractmethod
    def _variant(self, **options: Any) -> "Runner[Input]":
        """Itself, with what one run changes."""

    @abstractmethod
    def _started(self, prompt: Input) -> tuple[RunStarted, str | None]:
        """Also the conversation that it belongs to."""

    @abstractmethod
    async def _advance(self, journal: Journal, cast: Cast) -> object: ...

    @abstractmethod
    async def _complete(self, result: Result, state: RunState) -> None: ...

    def _stream(
        self, run_id: Callable[[str], str], begin: Callable[[Plan], None], context: Any, user: str | None
    ) -> Stream:
        def plan() -> Plan:
            account = (used := self.session or current()).account(user)
            limits = {"hooks": self.hooks, "remembers": self.memory, "max_steps": self.max_steps}
            return Plan(used, account, run_id(account.user.id), begin, self._advance, self._complete, context, limits)

        return Stream(plan)

    def _resumed(
        self,
        run: Result | str,
        *,
        approve: bool | None = None,
        reply: str = "",
        arguments: dict[str, Any] | None = None,
        context: Any = None,
        user: str | None = None,
        **options: Any,
    ) -> Stream:
        def begin(plan: Plan) -> None:
            conversations = plan.account.conversations
            state = conversations.state(plan.run_id)
            if state.started.agent != self.name:
                raise UserError(f"That run is {state.started.agent}'s, and this is {self.name}; resume it there.")
            plan.account.scripts.reopen(plan.run_id)
            for asked in state.open_approvals()[:1] if approve is not None or reply or arguments else ():
                edited = as_text(arguments) if arguments else None
                conversations.decide(plan.run_id, asked, approved=approve is not False, arguments=edited, reply=reply)

        return self._variant(**options)._stream(
            lambda _: run if isinstance(run, str) else run.run_id, begin, context, user
        )


async def _drained(stream: Stream) -> Result:
    async for _ in stream:
        pass
    return stream.result


def _drained_sync(stream: Stream) -> Result:
    for _ in stream:
        pass
    return stream.result
