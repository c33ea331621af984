"""A time series that is held still."""

from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings
from nuscope.instruments.procedures._tracking import can_track
from nuscope.instruments.procedures.series import Frames, series
from nuscope.instruments.quantities import Quantity


@procedure(can_track)
def drift_lock(
    plan: Plan, frames: Frames = 10, interval: Quantity = "1 s", settings: Settings = None
) -> Run:
    """A time series with the drift measured and undone before each frame. It fails on an empty
    or periodic field."""
    return series.rehearse(
        plan, frames=frames, interval=interval, drift_lock=True, settings=settings
    )
