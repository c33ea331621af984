"""One spectrum."""

from nuscope.instruments.driver import Shot
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings, one_shot


@procedure(lambda instrument: "spectrum" in instrument.shots)
def spectrum(plan: Plan, settings: Settings = None) -> Run:
    """An energy-loss spectrum of the field of view."""
    return one_shot(plan, Shot("spectrum"), settings)
