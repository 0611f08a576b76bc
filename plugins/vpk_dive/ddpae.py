"""The Decompositional Disentangled Predictive Auto-Encoder."""

from typing import Any

from vp_keras.layers import serializable
from vp_keras.typing import Tensor
from vpk_dive.latents import Means
from vpk_dive.slots import Scene, Slots
from vpk_dive.vectors import LSTM, Linear


@serializable
class DDPAE(Slots):
    """DDPAE (Hsieh et al., 2018): objects that keep one appearance, and are never missing."""

    chained_future = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tracker = LSTM(self.features, self.units, chained=True)
        self.content = LSTM(self.appearance_size, self.units)
        self.content_head = Linear(self.units, 2 * self.appearance_size)
        self.prime_appearance(self.content_head)

    def scene(self, frames: Tensor, horizon: Tensor, latents: Means) -> Scene:
        states = self.tracker.over_time(self.frame_codes(frames, latents))
        poses = self.poses.read(states, horizon, latents)
        states = self.content.over_time(self.glimpse_codes(frames, poses, latents))
        head = self.content_head.apply(self.content.output_of(states[:, -1:]))
        return Scene(poses, latents.gaussian("appearance", head))
