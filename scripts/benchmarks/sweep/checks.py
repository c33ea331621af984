"""Whether a result is right, by the truth that its input's generator returned."""

import numpy as np

from fixtures import cryo, tilts
from scripts.benchmarks.sweep.case import Check


def near(name, percent):
    def error(result, truth):
        return 100 * abs((result.values[name].value or 0) / truth[name] - 1)

    return Check(f"error of {name} in %", error, percent)


def same(name):
    def error(result, truth):
        found = result.values[name].value
        return float((sorted(found) if isinstance(found, list) else found) != truth[name])

    return Check(f"wrong {name}", error, 0)


def _shifts(result):
    return np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]]


def shifts(within_nm):
    def error(result, truth):
        return np.std(_shifts(result) - truth["shifts"], axis=0).max()

    return Check("RMS error of the shifts in nm", error, within_nm)


def _tilt_error(result, truth):
    pose = truth["shifts"], truth["angles"], truth["axis_angle"]
    return max(tilts.shift_errors(_shifts(result), *pose))


def _volume_error(result, truth):
    volume = result.data.array
    return (
        1 - np.corrcoef(volume.ravel(), tilts.density(truth["balls"], volume.shape).ravel())[0, 1]
    )


def _pick_error(result, truth):
    return 1 - cryo.f1_score(np.c_[result.table["y_px"], result.table["x_px"]], truth["places"], 12)


def _class_error(result, truth):
    return 1 - cryo.purity(result.table["class"], truth["view"])


def _height_error(result, truth):
    return np.std(result.data.array - truth["surface"])


TILT_SHIFTS = Check("RMS error of the shifts in px", _tilt_error, 0.3)
VOLUME = Check("1 − correlation with the specimen", _volume_error, 0.2)
PICKS = Check("1 − F1", _pick_error, 0.1)
CLASSES = Check("1 − purity", _class_error, 0.1)
HEIGHTS = Check("RMS error of the heights in nm", _height_error, 0.3)
