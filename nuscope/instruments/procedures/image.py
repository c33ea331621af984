"""One image."""

from nuscope.instruments.driver import Shot
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings, one_shot


@procedure(lambda instrument: "image" in instrument.shots)
def image(plan: Plan, settings: Settings = None) -> Run:
    """One image. `settings`, here and elsewhere, are {parameter: value}, set first and kept."""
    return one_shot(plan, Shot(), settings)
