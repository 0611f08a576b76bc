"""DIVE and DDPAE in float64 NumPy, an object and a frame at a time, with a model's weights."""

import numpy as np
from scipy import ndimage, stats
from scipy.special import expit

from tests.plugins.savp.sv2p_svg_equations import double, halve

VIEW = 8  # The glimpse's side, for frames of 16.


def value(variable):
    return variable.numpy().astype("float64")


def linear(layer, *parts):
    return np.concatenate(parts, -1) @ value(layer.kernel) + value(layer.bias)


def leaky(x, slope):
    return np.maximum(x, slope * x)


def mlp(layer, *parts):
    return linear(layer.second, leaky(linear(layer.first, *parts), 0.01))


class Running:
    """An LSTM with its state."""

    def __init__(self, layer, state=None):
        self.layer, self.state = layer, list(state or [None] * len(layer.gates))

    def __call__(self, *parts):
        x = np.concatenate(parts, -1)
        for level, gates in enumerate(self.layer.gates):
            h, c = self.state[level] or [np.zeros((len(x), self.layer.units))] * 2
            i, f, g, o = np.split(linear(gates, x, h), 4, -1)
            c = expit(f) * c + expit(i) * np.tanh(g)
            x = expit(o) * np.tanh(c)
            self.state[level] = x, c
        return x


def along(layer, x, state=None):
    """Runs over axis 1 of `(B, L, C)`."""
    lstm = Running(layer, state)
    return np.stack([lstm(x[:, step]) for step in range(x.shape[1])], 1), lstm.state


def chained(layer, x):
    """Runs a whole clip for each object, which reads the outputs of the one before."""
    outputs, states = [np.zeros((*x.shape[:2], layer.units))], []
    for i in range(x.shape[2]):
        output, state = along(layer, np.concatenate([x[:, :, i], outputs[-1]], -1))
        outputs.append(output)
        states.append(state)
    return np.stack(outputs[1:], 2), states


def onward(layer, last, states, steps, with_previous=False):
    outputs = np.zeros((len(last), steps, last.shape[1] + 1, layer.units))
    for i, state in enumerate(states):
        lstm, x = Running(layer, state), last[:, i]
        for t in range(steps):
            x = outputs[:, t, i + 1] = lstm(x, outputs[:, t, i]) if with_previous else lstm(x)
    return outputs[:, :, 1:]


def warp(image, side, place):
    """Reads an image at `place(u)` for each axis, in coordinates on [-1, 1]."""
    grid = (2 * np.arange(side) + 1) / side - 1
    at = np.meshgrid(*(((place(grid, k) + 1) * len(image) - 1) / 2 for k in (2, 1)), indexing="ij")
    return ndimage.map_coordinates(image[..., 0], at, order=1, mode="grid-constant")[..., None]


class Pass:
    """Inference on the means or, given a `TrainingStep`, the training pass."""

    def __init__(self, model, step=None):
        self.model, self.step, self.kl = model, step, {}

    def norm(self, layer, x):
        mean, variance = value(layer.moving_mean), value(layer.moving_variance)
        if self.step:
            mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
        return (x - mean) / np.sqrt(variance + 1e-5) * value(layer.gamma) + value(layer.beta)

    def encode(self, coder, images):
        x = images.reshape(-1, *images.shape[-3:])
        for level, layer in enumerate(coder.halvings):
            x = halve(x, value(layer.kernel))
            x = leaky(self.norm(coder.norms[level - 1], x) if level else x, 0.2)
        return x.reshape(*images.shape[:-3], -1) @ value(coder.projection.kernel)

    def decode(self, codes):
        coder = self.model.decoder
        x = (codes @ value(coder.projection.kernel)).reshape(-1, 4, 4, coder.filters)
        x = double(np.maximum(self.norm(coder.norms[0], x), 0), value(coder.doublings[0].kernel))
        return expit(x + coder.shift).reshape(*codes.shape[:-1], VIEW, VIEW, 1)

    def latent(self, name, head, prior_mean=0.0, prior_deviation=1.0):
        mean, spread = np.split(head, 2, -1)
        if not self.step:
            return mean
        deviation = np.logaddexp(0, spread) + 1e-5
        ratio, shift = deviation / prior_deviation, (mean - prior_mean) / prior_deviation
        self.kl[f"kl_{name}"] = ((ratio**2 + shift**2 - 1) / 2 - np.log(ratio)).sum((1, 2, 3))
        return mean + deviation * np.asarray(self.step.noise.fold(name).normal(*mean.shape[1:]))

    def poses(self, seen, states, horizon, with_previous):
        layer = self.model.poses
        ahead = onward(layer.future, seen[:, -1], states, horizon, with_previous)
        moves = linear(layer.move_head, np.concatenate([seen, ahead], 1))
        start = linear(layer.start_head, along(layer.starts, seen[:, 0])[0])[:, None]
        raw = self.latent("move", moves, 0, 0.1).cumsum(1)
        raw += self.latent("start", start, np.array([layer.scale, 0, 0]), np.array([0.2, 1, 1]))
        scale = raw[..., :1].clip(layer.scale - 1, layer.scale + 1)
        return np.concatenate([scale, np.tanh(raw[..., 1:]) * (scale - 0.5)], -1)

    def glimpse_codes(self, frames, poses):
        crops = np.zeros((*frames.shape[:2], poses.shape[2], VIEW, VIEW, 1))
        for at in np.ndindex(crops.shape[:3]):
            crops[at] = warp(frames[at[:2]], VIEW, lambda u, k, p=poses[at]: (u - p[k]) / p[0])
        return self.encode(self.model.glimpse_encoder, crops)

    def objects(self, appearance, poses):
        glimpses = np.broadcast_to(self.decode(appearance), (*poses.shape[:3], VIEW, VIEW, 1))
        objects = np.zeros((*poses.shape[:3], 16, 16, 1))
        for at in np.ndindex(poses.shape[:3]):
            objects[at] = warp(glimpses[at], 16, lambda u, k, p=poses[at]: p[0] * u + p[k])
        return objects

    def frame_codes(self, frames):
        codes = self.encode(self.model.frame_encoder, frames)
        return codes[:, :, None].repeat(self.model.objects, 2)

    def ddpae(self, frames, horizon):
        model = self.model
        poses = self.poses(*chained(model.tracker, self.frame_codes(frames)), horizon, True)
        codes = self.glimpse_codes(frames, poses)
        last = np.stack(
            [along(model.content, each)[0][:, -1:] for each in np.rollaxis(codes, 2)], 2
        )
        appearance = self.latent("appearance", linear(model.content_head, last))
        return self.objects(appearance, poses), np.ones((*codes.shape[:3], 1))

    def dive(self, frames, horizon):
        """Returns the objects, and their weights in the context."""
        model, codes, context = self.model, self.frame_codes(frames), frames.shape[1]
        backwards = chained(model.backwards, codes[:, ::-1])[0][:, ::-1]
        h = linear(model.merge, chained(model.forwards, codes)[0], backwards)
        v = m = trust = np.ones((*h.shape[:3], 1))
        if model.missingness != "none":
            across = np.stack([along(model.labeller, h[:, t])[0] for t in range(context)], 1)
            r = self.latent("label", linear(model.label_head, across))
            v = m = trust = expit(r) if model.missingness == "soft" else 1.0 * (r >= 0.5)
            if self.step:
                m = r if model.missingness == "hard" else v
                trust = v * (np.asarray(self.step.noise.fold("trust").uniform(*v.shape[1:])) < 0.75)
        seen, lstms = np.zeros_like(h), [Running(model.tracker) for _ in range(model.objects)]
        for t, i in np.ndindex(h.shape[1:3]):
            u = h[:, t, i]
            if t and model.missingness != "none":
                guess = linear(model.imputer, seen[:, t - 1, i])
                u = trust[:, t, i] * u + (1 - trust[:, t, i]) * guess
            seen[:, t, i] = lstms[i](u, v[:, t, i])
        poses = self.poses(seen, [lstm.state for lstm in lstms], horizon, False)
        head = self.appearance(v * self.glimpse_codes(frames, poses), horizon)
        appearance = self.latent("appearance", head)
        for b, t, i, _ in np.argwhere(v < 0.5) if not self.step else ():
            shown = [s for s in (*range(t, -1, -1), *range(t, context)) if v[b, s, i, 0] >= 0.5]
            appearance[b, t, i] = appearance[b, [*shown, t][0], i]
        return self.objects(appearance, poses), m

    def appearance(self, codes, horizon):
        layer = self.model.appearance
        seen, _ = chained(layer.reader, codes)
        static = linear(layer.static, seen[:, -1:]).repeat(codes.shape[1] + horizon, 1)
        if not layer.dynamic_size:
            return linear(layer.head, static)
        ahead = onward(layer.future, seen[:, -1], [None] * codes.shape[2], horizon)
        changes = mlp(layer.change, np.concatenate([seen, ahead], 1), static)
        dynamic = mlp(layer.start, codes[:, :1], static[:, :1]) + changes.cumsum(1)
        return linear(layer.head, dynamic, static)

    def of(self, frames, horizon):
        return getattr(self, type(self.model).__name__.lower())(frames, horizon)

    def loss_terms(self, frames):
        context = self.step.context
        objects, m = self.of(frames[:, :context], frames.shape[1] - context)
        objects[:, :context] *= m[..., None, None]
        costs = -stats.norm(objects.sum(2).clip(max=1), 0.3).logpdf(frames).sum((2, 3, 4))
        terms = {
            "reconstruction": costs[:, :context].sum(1),
            "prediction": costs[:, context:].sum(1),
        }
        return {name: term / frames[0].size for name, term in (terms | self.kl).items()}
