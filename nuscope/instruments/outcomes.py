"""The ways in which a command can end, and the answer that each gives."""

from collections.abc import Sequence
from typing import Any

from nuscope.model.errors import InvalidArgument, MissingInput, NuscopeError, Refused

Answer = dict[str, Any]
ASK_FOR_LESS = "Ask for less. Only the operator can change a limit, in the profile."


class Unclear(MissingInput):
    """A request with several readings. Nothing is sent until the user has picked one."""

    def __init__(
        self, message: str, question: str, missing: str, choices: Sequence[str] = ()
    ) -> None:
        super().__init__(message, question, [missing])
        self.choices = list(choices)

    def to_json(self) -> Answer:
        return super().to_json() | {"choices": self.choices}


class OverLimit(Refused):
    """A request past one of the operator's limits."""

    def __init__(
        self, limit: str, requested: str, allowed: str, remedy: str = ASK_FOR_LESS
    ) -> None:
        super().__init__(f"{requested} is past the limit on {limit}: {allowed}.", remedy)
        self.details = {"limit": limit, "requested": requested, "allowed": allowed}

    def to_json(self) -> Answer:
        return super().to_json() | self.details


class NeedsApproval(NuscopeError):
    """A hazardous action that no person has allowed yet."""

    code = "needs-approval"

    def __init__(self, ticket: str, action: str) -> None:
        super().__init__(
            f"This needs a person's approval: {action}.",
            f"Ask the operator to run `nuscope instrument approve {ticket}`, then repeat the call.",
        )
        self.ticket, self.action = ticket, action

    def to_json(self) -> Answer:
        return super().to_json() | {"approval": self.ticket, "action": self.action}


class Fault(NuscopeError):
    """The instrument answered, and did not do as asked."""

    code = "instrument-fault"


class NoReply(Fault):
    """The link timed out or broke, so what the instrument did is not known."""

    code = "no-reply"

    def __init__(self, message: str) -> None:
        super().__init__(message, "Have the operator check the instrument and its connection.")


class Unconfirmed(NuscopeError):
    """A write that was sent, and may or may not have happened."""

    code = "unconfirmed"


_OUTCOMES: tuple[tuple[type[NuscopeError], str], ...] = (
    (MissingInput, "needs_clarification"),
    (NeedsApproval, "needs_approval"),
    (Refused, "refused"),
    (InvalidArgument, "refused"),
    (Unconfirmed, "unknown"),
)


def answer_to(error: NuscopeError) -> Answer:
    """The answer of a command that ended with this error."""
    outcome = next((name for kind, name in _OUTCOMES if isinstance(error, kind)), "failed")
    details = error.to_json()
    return {"outcome": outcome, "reason": details.pop("error")} | details
