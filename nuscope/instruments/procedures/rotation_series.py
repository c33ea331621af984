"""The same field at several scan rotations, from which scan distortion can be undone."""

from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings
from nuscope.instruments.procedures.series import series
from nuscope.instruments.quantities import Quantity


@procedure(lambda instrument: "scan_rotation" in instrument.by_name)
def rotation_series(
    plan: Plan,
    start: Quantity = "0 deg",
    stop: Quantity = "270 deg",
    step: Quantity = "90 deg",
    settings: Settings = None,
) -> Run:
    """An image at each scan rotation, which is put back afterwards."""
    return series.rehearse(plan, "scan_rotation", start, stop, step, settings=settings)
