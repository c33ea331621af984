"""The arguments that acquisitions share: settings, and the values that a series passes through."""

from collections.abc import Callable, Mapping
from typing import Any

from nuscope.instruments.driver import Shot
from nuscope.instruments.outcomes import Answer, Unclear
from nuscope.instruments.plan import Plan, Steps
from nuscope.instruments.procedure import Run
from nuscope.instruments.quantities import Quantity
from nuscope.instruments.session import Session
from nuscope.instruments.vocabulary import interpret
from nuscope.model.errors import InvalidArgument

Settings = dict[str, Any] | None
"""Absolute values by parameter, which are set first and stay."""


def settle(plan: Plan, settings: Mapping[str, Any] | None) -> Callable[[Steps], None]:
    """Put `settings` in the plan, and give what makes them in the run."""
    requests = [{"parameter": name, "to": value} for name, value in (settings or {}).items()]
    changes = interpret(plan.description, requests) if requests else []

    def make(steps: Steps) -> None:
        for change in changes:
            steps.apply(change)

    make(plan)
    return make


def one_shot(plan: Plan, shot: Shot, settings: Settings) -> Run:
    make_settings = settle(plan, settings)
    plan.acquire(shot)

    def run(session: Session) -> Answer:
        make_settings(session)
        session.recording.keep(session.acquire(shot))
        return {}

    return run


def sweep(
    plan: Plan, name: str, start: Quantity, stop: Quantity, step: Quantity, span: Quantity = None
) -> list[float]:
    """Values of `name`, from `start` to at most `stop`, or over `span` about the present one."""
    if span is not None and (start is not None or stop is not None):
        raise Unclear("Both a span and its ends were given.", "Which is meant?", "span")
    if span is not None:
        half = abs(plan.quantity(span, name, "span")) / 2
        first, last = plan.number(name) - half, plan.number(name) + half
    elif start is None or stop is None:
        raise Unclear(
            f"The range of {name} was not given.",
            f"From where to where should {name} go, and in what steps?",
            "start" if start is None else "stop",
        )
    else:
        first, last = plan.quantity(start, name, "start"), plan.quantity(stop, name, "stop")
    if step is None:
        raise Unclear("The step was not given.", f"In what steps should {name} go?", "step")
    stride = abs(plan.quantity(step, name, "step"))
    if stride < max(plan.description.by_name[name].tolerance, 1e-9):
        raise InvalidArgument(f"{name} cannot make so small a step.", "Give a larger one.")
    count = int(min(abs(last - first) / stride + 1e-9, 1e9)) + 1
    plan.control.budgets.check_run(count, 0)
    direction = 1 if last >= first else -1
    return [round(first + direction * stride * index, 9) for index in range(count)]
