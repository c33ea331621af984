"""Frames without their spikes, which would match each other better than the scene does."""

from dataclasses import dataclass, field

import numpy as np

from nuscope.analyze.kernels.spikes import spikes
from nuscope.model.arrays import Array


@dataclass
class Despiked:
    """A series in float32, a frame at a time, without spikes and less any `ramp`."""

    frames: Array
    ramp: np.ndarray | None = None
    _spikes: dict[int, tuple[tuple[np.ndarray, ...], np.ndarray]] = field(default_factory=dict)
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape

    @property
    def spike_count(self) -> int:
        """In the frames that were read."""
        return sum(len(levels) for _, levels in self._spikes.values())

    def __getitem__(self, at: int) -> np.ndarray:
        frame = np.array(self.frames[at], np.float32)
        if at not in self._spikes:
            self._spikes[at] = spikes(frame)
        where, levels = self._spikes[at]
        frame[where] = levels
        if self.ramp is not None:
            frame -= self.ramp
            frame -= frame.mean()  # a ramp that moves with the scene leaves each frame an offset
        return frame
