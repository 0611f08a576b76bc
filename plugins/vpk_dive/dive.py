"""The Disentangled Imputed Video autoEncoder."""

from typing import Annotated, Any, Literal

from annotated_types import Ge
from keras import ops

from vp_keras.backend import Noise
from vp_keras.layers import serializable
from vp_keras.models import Picture
from vp_keras.typing import Tensor
from vpk_dive.appearance import Appearance, from_seen_frames
from vpk_dive.latents import Means, Training, start_at
from vpk_dive.slots import Scene, Slots
from vpk_dive.vectors import LSTM, Linear, by_step

SEEN = {"hard": 1.0, "soft": 2.0}  # A raw label that says so.
TRUSTED = 0.75  # The chance, in training, that a visible object's state is not imputed.
STATIC_ONLY = 0.3, 0.15  # The share of updates with no dynamic appearance: before, and after.


@serializable
class DIVE(Slots):
    """DIVE (Comas et al., 2020): finds objects, tells when each is missing, and fills it in.

    Args:
        missingness: `hard` labels are 0 or 1, and `soft` ones between. `none` is the ablation: it
            takes every object to be seen, and imputes no state.
        dynamic_size: Length of the part of an appearance that changes. With 0 there is none.
    """

    chained_future = False

    def __init__(
        self,
        missingness: Literal["hard", "soft", "none"] = "hard",
        dynamic_size: Annotated[int, Ge(0)] = 48,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.missingness, units = missingness, self.units
        self.forwards, self.backwards = (LSTM(self.features, units, chained=True) for _ in range(2))
        self.merge = Linear(2 * units, units)
        if missingness != "none":
            self.labeller, self.label_head = LSTM(units, units), Linear(units, 2)
            self.imputer = Linear(units, units)
            if self.primed:
                start_at(self.label_head, [SEEN[missingness]], 0.2)
        self.tracker = LSTM(units + 1, units)
        self.appearance = Appearance(self.appearance_size, units, dynamic_size)
        self.prime_appearance(self.appearance.head)

    @property
    def pictures(self) -> dict[str, Picture]:
        pictures = super().pictures
        if self.missingness != "none":
            caption = "Each object's label; black where it is missing."
            pictures["seen"] = Picture("shares", caption, pictures["objects"].labels, 0, False)
        return pictures

    def scene(self, frames: Tensor, horizon: Tensor, latents: Means) -> Scene:
        sightings = self.sightings(frames, latents)
        visibility, presence = self.labels(sightings, latents)
        poses = self.poses.read(self.tracked(sightings, visibility, latents), horizon, latents)
        codes = visibility * self.glimpse_codes(frames, poses, latents)
        head = self.appearance.read(codes, horizon, self.dynamic_weight(latents))
        training = isinstance(latents, Training)
        if training or self.sample:  # Even a static appearance is drawn anew for each frame.
            head = head + ops.zeros_like(poses[..., :1])
        appearance = latents.gaussian("appearance", head)
        if self.appearance.dynamic_size and presence is not None and not training:
            appearance = from_seen_frames(appearance, visibility)
        return Scene(poses, appearance, presence)

    def sightings(self, frames: Tensor, latents: Means) -> Tensor:
        """Returns `(B, K, N, units)`: what the frames say of each object."""
        codes = self.frame_codes(frames, latents)
        forwards = self.forwards.output_of(self.forwards.over_time(codes))
        backwards = self.backwards.output_of(self.backwards.over_time(ops.flip(codes, 1)))
        return self.merge.apply(forwards, ops.flip(backwards, 1))

    def labels(self, sightings: Tensor, latents: Means) -> tuple[Tensor, Tensor | None]:
        """Returns the objects' visibility, `(B, K, N, 1)`, and the scene's `presence`."""
        if self.missingness == "none":
            return ops.ones_like(sightings[..., :1]), None
        head = self.label_head.apply(self.labeller.across_objects(sightings))
        raw = latents.gaussian("label", head)
        visibility = (
            ops.sigmoid(raw) if self.missingness == "soft" else ops.cast(raw >= 0.5, "float32")
        )
        # A hard label's only gradient from the data is through the raw draw in the likelihood.
        learns_raw = self.missingness == "hard" and isinstance(latents, Training)
        return visibility, raw if learns_raw else visibility

    def tracked(self, sightings: Tensor, visibility: Tensor, latents: Means) -> Tensor:
        """Returns the pose LSTM's states. For a missing object it reads its own guess."""
        known = ops.concatenate([sightings, visibility], axis=-1)
        if self.missingness == "none":
            return self.tracker.over_time(known)
        trust = visibility
        if isinstance(latents, Training):
            draws = latents.step.noise.fold("trust").uniform(*visibility.shape[1:])
            trust = trust * ops.cast(draws < TRUSTED, "float32")
        trust = ops.concatenate([ops.ones_like(trust[:, :1]), trust[:, 1:]], axis=1)
        at = by_step(ops.concatenate([known, trust], axis=-1))

        def read(t: Tensor, output: Tensor) -> Tensor:
            sighting, label, weight = ops.split(at(t), [self.units, self.units + 1], axis=-1)
            mixed = weight * sighting + (1 - weight) * self.imputer.apply(output)
            return ops.concatenate([mixed, label], axis=-1)

        return self.tracker.run(read, self.tracker.empty_state(known[:, 0]), ops.shape(known)[1])

    def dynamic_weight(self, latents: Means) -> Tensor:
        """One coin for the whole update, as in the paper's code."""
        if not isinstance(latents, Training):
            return 1.0
        number = latents.step.number
        coin = Noise(ops.reshape(number, (1,))).fold("dynamic").uniform(1)[0, 0]
        return ops.cast(coin >= ops.where(number < self.switch_step, *STATIC_ONLY), "float32")
