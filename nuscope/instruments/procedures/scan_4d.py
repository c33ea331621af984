"""A 4D-STEM scan."""

from typing import Annotated

from pydantic import Field

from nuscope.instruments.driver import Shot
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.procedures._sweeps import Settings, one_shot


@procedure(lambda instrument: "4d_stem" in instrument.shots)
def scan_4d(
    plan: Plan,
    pixels: Annotated[int, Field(ge=2, le=2048)] | None = None,
    settings: Settings = None,
) -> Run:
    """A diffraction pattern at each of pixels × pixels points over the field of view."""
    return one_shot(plan, Shot("4d_stem", pixels), settings)
