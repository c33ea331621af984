import json
import math
from contextlib import ExitStack

import pytest

from nuscope.instruments.connection import connect


@pytest.fixture
def guarded(tmp_path, home):
    """`guarded(name, profile=None, **connection)` gives a guard; a simulator waits for nothing."""
    with ExitStack() as stack:

        def make(name, profile=None, **connection):
            if name.startswith("sim-"):
                connection.setdefault("speed", math.inf)
            file = None if profile is None else home / "profile.json"
            if file:
                file.write_text(json.dumps(profile))
            return stack.enter_context(connect(name, tmp_path, file, **connection))

        yield make


@pytest.fixture
def stem(guarded):
    return guarded("sim-stem")


@pytest.fixture
def light(guarded):
    return guarded("sim-light")


@pytest.fixture(scope="session")
def to():
    """`to(guard, stage_z="2 um")` sets parameters, and gives the answer."""
    return lambda guard, **values: guard.set([{"parameter": n, "to": v} for n, v in values.items()])
