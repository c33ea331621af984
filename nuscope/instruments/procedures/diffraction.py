"""One diffraction pattern."""

from nuscope.instruments.driver import Shot
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings, one_shot


@procedure(lambda instrument: "diffraction" in instrument.shots)
def diffraction(plan: Plan, settings: Settings = None) -> Run:
    """A diffraction pattern of the field of view."""
    return one_shot(plan, Shot("diffraction"), settings)
