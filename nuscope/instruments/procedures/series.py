"""Series over time, positions, channels and one swept parameter, in any combination."""

from typing import Annotated, Any

from pydantic import Field

from nuscope.instruments.outcomes import Unclear
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._focusing import Focuser
from nuscope.instruments.procedures._schedule import Schedule
from nuscope.instruments.procedures._sweeps import Settings, settle, sweep
from nuscope.instruments.procedures._tracking import Tracker, can_track
from nuscope.instruments.procedures.tilt_series import tilt_series
from nuscope.instruments.quantities import Quantity, convert
from nuscope.instruments.vocabulary import find, interpret, setting
from nuscope.model.errors import InvalidArgument

Frames = Annotated[int, Field(ge=1)]
_NOT_SWEPT = ("time", "position", "positions", "channel", "channels")
# Where a series is over one of these, there is only one thing that it can mean.
_PLAIN_WORDS = {"tilt": "stage_tilt", "rotation": "scan_rotation"}


@procedure(can_track)
def series(
    plan: Plan,
    over: str | None = None,
    start: Quantity = None,
    stop: Quantity = None,
    step: Quantity = None,
    span: Quantity = None,
    frames: Frames | None = None,
    interval: Quantity = None,
    channels: list[str] | None = None,
    positions: list[dict[str, Any]] | None = None,
    refocus: bool | None = None,
    drift_lock: bool | None = None,
    settings: Settings = None,
) -> Run:
    """What acquire_series runs."""
    word = (over or "time").strip().lower()
    swept = None if word in _NOT_SWEPT else find(plan.description, _PLAIN_WORDS.get(word, word))
    if swept is None and any(given is not None for given in (start, stop, step, span)):
        raise Unclear("A range was given for no parameter.", "What should it sweep?", "over")
    if swept is not None and (swept.choices or swept.name not in plan.state):
        raise InvalidArgument(f"{swept.name} cannot be swept.", "Sweep a number, such as z.")
    if swept is None and not (frames or channels or positions):
        question = "Over what should it go: z, tilt, positions, or how many frames in time?"
        raise Unclear("The series has nothing to go over.", question, "frames" if over else "over")
    if interval is not None and frames is None:
        raise Unclear("An interval was given alone.", "How many time points?", "frames")
    if swept is not None and swept.name == "stage_tilt":
        if frames or channels or positions or span is not None:
            raise InvalidArgument("A tilt series stands alone.", "Give only start, stop and step.")
        wanted = {"refocus": refocus is not False, "recentre": drift_lock is not False}
        return tilt_series.rehearse(plan, start, stop, step, settings=settings, **wanted)
    if drift_lock and swept is not None and swept.name != plan.description.focus:
        raise InvalidArgument(f"A lock would undo a sweep of {swept.name}.", "Leave one out.")
    make_settings = settle(plan, settings)
    schedule = Schedule(
        times=frames or 1,
        interval_s=0.0 if interval is None else convert(interval, "s", "interval"),
        places=[_place(plan, position) for position in positions or ()],
        channels=_channels(plan, channels or []),
        swept=swept,
        values=sweep(plan, swept.name, start, stop, step, span) if swept else [],
        focuser=Focuser.of(plan) if refocus else None,
        tracker=Tracker.of(plan) if drift_lock else None,
    )
    return schedule.rehearse(plan, make_settings)


def _place(plan: Plan, position: dict[str, Any]) -> dict[str, float]:
    requests = [{"parameter": name, "to": value} for name, value in position.items()]
    changes = interpret(plan.description, requests)
    if any(change.parameter.choices for change in changes):
        raise InvalidArgument("A position holds a choice.", 'Give {"x": "10 um", "y": "0 um"}.')
    return {change.parameter.name: float(change.target(plan.state)) for change in changes}


def _channels(plan: Plan, words: list[str]) -> list[str]:
    if words and "channel" not in plan.description.by_name:
        raise InvalidArgument("This instrument has no channels.", "Leave them out.")
    names = (str(setting(plan.description.by_name["channel"], word)) for word in words)
    return list(dict.fromkeys(names))
