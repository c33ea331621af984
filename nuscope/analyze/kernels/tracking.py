"""Following one scene through a series of noisy frames, one frame in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nuscope.analyze.kernels import registration
from nuscope.analyze.kernels.registration import Match, inside, shifted, spectrum, taper
from nuscope.model.arrays import Array
from nuscope.model.caller import progress
from nuscope.model.threads import ordered_map

_FRAMES_FOR_WEIGHTS = 16
_MOST_PASSES = 4


@dataclass(frozen=True)
class Track:
    """A row a frame, as in `Match`, from the first frame; and the aligned frames' mean."""

    shifts: np.ndarray
    errors: np.ndarray
    strengths: np.ndarray
    sharpness: float
    repeated: bool
    mean: np.ndarray


class _Pile:
    """Aligned frames, summed where each has data."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.total, self.count = np.zeros(shape, np.float32), np.zeros(shape, np.float32)

    def add(self, aligned: np.ndarray, shift: np.ndarray) -> None:
        box = inside(aligned.shape, shift)
        self.total[box] += aligned[box]
        self.count[box] += 1

    def mean(self) -> np.ndarray:
        return self.total / np.maximum(self.count, 1)

    def others(self, aligned: np.ndarray) -> np.ndarray:
        """The mean without one frame, whose own noise would hold it in place."""
        others = (self.total - aligned) / np.maximum(self.count - 1, 1)
        return np.where(self.count > 1, others, np.float32(aligned[::4, ::4].mean()))


def signal_weights(frames: Array) -> np.ndarray:
    """Wiener weights: the frequencies at which the frames' power stands above their noise."""
    shape = frames.shape[1:]
    chosen = np.unique(np.linspace(0, len(frames) - 1, _FRAMES_FOR_WEIGHTS).astype(int))
    window = taper(shape)
    powers = ordered_map(lambda at: np.abs(spectrum(frames[at], window)) ** 2, chosen.tolist())
    power = cv2.GaussianBlur(sum(powers, np.zeros(1, np.float32)), (5, 5), 1)
    noise = float(np.median(power[shape[0] // 4 : -shape[0] // 4])) + 1e-30
    signal = np.maximum(power - noise * (1 + 1.2 / np.sqrt(len(chosen))), 0)
    # The small floor keeps what is too faint to show in any one frequency.
    wiener = signal / (signal + noise / 2) + 0.02 * registration.band_pass(shape, 1.5)
    return (wiener * registration.band_pass(shape, 0.5)).astype(np.float32)


def track(frames: Array, weights: np.ndarray | None = None) -> Track:
    """Each frame against those before it, then against all the others until nothing moves."""
    weights = signal_weights(frames) if weights is None else weights
    shifts, pile, repeated = _first_pass(frames, weights)
    for _ in range(_MOST_PASSES):
        matches = list(_against_the_others(frames, shifts, pile, weights))
        # Each frame is part of the others' reference, so a full step would overshoot.
        steps = np.array([match.shift for match in matches]) * (1 - 1 / len(frames))
        errors = np.array([match.error for match in matches])
        shifts += steps
        shifts -= shifts[0].copy()
        pile = _Pile(frames.shape[1:])
        aligned = ordered_map(lambda at: shifted(frames[at], -shifts[at]), range(len(frames)))
        for frame, shift in zip(aligned, shifts, strict=True):
            pile.add(frame, shift)
        if np.abs(steps).max() < max(0.05, 2 * np.median(errors)):
            break
    strengths = np.array([match.strength for match in matches])
    sharpness = float(np.median([match.sharpness for match in matches]))
    return Track(shifts, errors, strengths, sharpness, repeated, pile.mean())


def _first_pass(frames: Array, weights: np.ndarray) -> tuple[np.ndarray, _Pile, bool]:
    shape, count = frames.shape[1:], len(frames)
    pile, shifts = _Pile(shape), np.zeros((count, 2))
    pile.add(np.asarray(frames[0], np.float32), shifts[0])
    repeats = 0
    for at in range(1, count):
        progress(at, 2 * count, "tracking")
        pace = np.median(np.diff(shifts[max(at - 6, 0) : at], axis=0), axis=0) if at > 2 else 0
        guess = shifts[at - 1] + pace
        frame = np.asarray(frames[at], np.float32)
        # Compared where the guess puts it, so that the window does not favour a smaller shift.
        window = taper(shape, guess)
        cross = spectrum(shifted(frame, -guess), window) * spectrum(pile.mean(), window).conj()
        match = registration.find_peak(weights * cross, shape)
        shifts[at] = guess + match.shift
        repeats += match.repeated
        pile.add(shifted(frame, -shifts[at]), shifts[at])
    return shifts, pile, repeats > count // 4


def _against_the_others(
    frames: Array, shifts: np.ndarray, pile: _Pile, weights: np.ndarray
) -> Iterator[Match]:
    shape = frames.shape[1:]

    def compare(at: int) -> Match:
        aligned, window = shifted(frames[at], -shifts[at]), taper(shape, shifts[at])
        others = pile.others(aligned)
        cross = spectrum(aligned, window) * spectrum(others, window).conj()
        match = registration.refine_peak(weights * cross, shape)
        return replace(match, error=match.error * _noise_on_edges(aligned, others, window))

    for at, match in enumerate(ordered_map(compare, range(len(frames)))):
        progress(len(frames) + at, 2 * len(frames), "refining")
        yield match


def _noise_on_edges(frame: np.ndarray, reference: np.ndarray, window: np.ndarray) -> float:
    """The noise where the scene has slopes, over its mean: shot noise is not even."""
    box = tuple(slice(max(size // 2 - 256, 0), size // 2 + 256) for size in frame.shape)
    weight = window[box].astype(float) ** 2
    slopes = np.hypot(*np.gradient(cv2.GaussianBlur(reference[box], (0, 0), 1.2))) ** 2 * weight
    squares = (frame[box] - reference[box]).astype(float) ** 2
    even = np.vdot(squares, weight) * slopes.sum()
    return max(np.sqrt(np.vdot(squares, slopes) * weight.sum() / even), 1.0) if even > 0 else 1.0
