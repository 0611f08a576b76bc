"""SAVP written plainly in float64: tiled conditions, then convolutions, pooling and enlarging.

It reads a model's weights, and shares no code with it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.special import expit, softmax


def value(weight):
    return np.asarray(weight, "float64")


def correlate(x, kernel, pad, strides=None):
    """Zero-pads the axes between the batch and the channels, then correlates where it fits."""
    rank = kernel.ndim - 2
    x = np.pad(x, [(0, 0), *[(pad, pad)] * rank, (0, 0)])
    windows = sliding_window_view(x, kernel.shape[:rank], tuple(range(1, rank + 1)))
    windows = windows[(slice(None), *(slice(None, None, s) for s in strides or ()))]
    return np.tensordot(windows, np.moveaxis(kernel, rank, 0), rank + 1)


def convolve(layer, x, condition=None, resampling="same"):
    if condition is not None:
        tiled = np.broadcast_to(condition[:, None, None], (*x.shape[:3], condition.shape[-1]))
        x = np.concatenate([x, tiled], -1)
    kernel = value(layer.kernel)
    if resampling == "stride":
        y = correlate(x, kernel, 1, (2, 2))
    elif resampling == "enlarge":
        x = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
        x = ndimage.zoom(x, (1, 2, 2, 1), order=1, mode="nearest", grid_mode=True)
        y = correlate(x[:, 1:-1, 1:-1], kernel, 0)
    else:
        y = correlate(x, kernel, len(kernel) // 2)
    if resampling == "pool":
        y = (y[:, ::2, ::2] + y[:, 1::2, ::2] + y[:, ::2, 1::2] + y[:, 1::2, 1::2]) / 4
    return y + (value(layer.bias) if layer.use_bias else 0)


def dense(layer, x):
    return x @ value(layer.kernel) + value(layer.bias)


def leaky(x, slope):
    return np.maximum(x, slope * x)


def unit(x):
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-10)


def kernel_warps(frame, logits):
    """`logits` is `(B, H or 1, W or 1, 5, 5, N)`."""
    logits = logits.copy()
    logits[..., 2, 2, :] += 1
    kernels = np.maximum(logits - 1e-12, 0) + 1e-12
    kernels /= kernels.sum((3, 4), keepdims=True)
    padded = np.pad(frame, [(0, 0), (2, 2), (2, 2), (0, 0)], "symmetric")
    windows = sliding_window_view(padded, (5, 5), (1, 2))
    return list(np.moveaxis((windows[..., None] * kernels[:, :, :, None]).sum((4, 5)), -1, 0))


def flow_warps(frame, flows):
    """`flows` is `(B, H, W, 2, N)`."""
    clip, row, column, channel = np.indices(frame.shape)
    fields = np.moveaxis(flows, -1, 0)
    points = [(clip, row + field[..., 1:], column + field[..., :1], channel) for field in fields]
    return [ndimage.map_coordinates(frame, each, order=1, mode="nearest") for each in points]


def judge(discriminator, x):
    """Returns the score and the activations."""

    def normalised(layer):
        kernel = value(layer.kernel)
        matrix = kernel.reshape(-1, kernel.shape[-1])
        v = unit(value(layer.u) @ matrix.T)
        return kernel / (v @ matrix @ unit(v @ matrix).T).item()

    one, features = (1, 1, 1), []
    strides = one, (1, 2, 2), one, (1, 2, 2), one, (2, 2, 2), one
    for layer, stride in zip(discriminator.kernels, strides, strict=True):
        x = leaky(correlate(x, normalised(layer), 1, stride) + value(layer.bias), 0.1)
        features.append(x)
    last = discriminator.score
    return (x.reshape(len(x), -1) @ normalised(last) + value(last.bias))[:, 0], features


class Plain:
    def __init__(self, model):
        self.model, self.options = model, model.get_config()

    def norm(self, layer, x):
        axes = (1, 2) if self.options["norm"] == "instance" else (1, 2, 3)
        x = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-6)
        return x * value(layer.gamma) + value(layer.beta)

    def block(self, block, x, *how):
        return np.maximum(self.norm(block.norm, convolve(block.convolution, x, *how)), 0)

    def head(self, head, x, *extra):
        return convolve(head.last, np.concatenate([self.block(head.block, x), *extra], -1))

    def encode(self, frames, actions=None):
        """Returns the mean and the log variance, `(B, T - 1, Z)`."""
        (first, *others), moments = self.model.encoder.blocks, []
        for t in range(frames.shape[1] - 1):
            x = np.concatenate([frames[:, t], frames[:, t + 1]], -1)
            action = None if actions is None else actions[:, t]
            x = leaky(convolve(first.convolution, x, action, "stride"), 0.2)
            for block in others:
                x = leaky(
                    self.norm(block.norm, convolve(block.convolution, x, None, "stride")), 0.2
                )
            moments.append(dense(self.model.encoder.moments, x.mean((1, 2))))
        mean, log_variance = np.split(np.stack(moments, 1), 2, -1)
        return mean, np.clip(log_variance + self.options["initial_log_variance"], -10, 10)

    def unet(self, x, condition, states):
        unet, depth, skips = self.model.generator.unet, len(self.options["down_filters"]), []
        for i, block in enumerate(unet.blocks):
            if i > depth:
                x = np.concatenate([x, skips[2 * depth - 1 - i]], -1)
            x = self.block(block, x, condition, "pool" if i < depth else "enlarge")
            if cell := unet.cells.get(str(i)):
                h, c = states.get(i, (0 * x, 0 * x))
                gates = convolve(cell.gates, np.concatenate([x, h], -1), condition)
                write, g, forget, read = np.split(self.norm(cell.gate_norm, gates), 4, -1)
                c = self.norm(cell.memory_norm, expit(forget + 1) * c + expit(write) * np.tanh(g))
                x = expit(read) * np.tanh(c)
                states[i] = x, c
            skips.append(x)
        return skips[depth - 1], x

    def draw(self, frame, first, innermost, features):
        generator, warp, grid = self.model.generator, self.options["warp"], frame.shape[:3]
        if warp == "cdna":
            logits = dense(generator.motion, innermost.reshape(len(frame), -1))
            motion = logits.reshape(-1, 1, 1, 5, 5, 4)
        else:
            shape = (5, 5) if warp == "dna" else (2,)
            motion = self.head(generator.motion, features).reshape(*grid, *shape, 4)
        warped = (flow_warps if warp == "flow" else kernel_warps)(frame, motion)
        candidates = [*warped, frame, first, expit(self.head(generator.scratch, features))]
        masks = softmax(self.head(generator.masks, features, *candidates), -1)
        blended = sum(masks[..., n, None] * each for n, each in enumerate(candidates))
        pictures = np.concatenate(candidates, -1)
        return {"frames": blended, "masks": masks, "candidates": pictures, "motion": motion}

    def roll_out(self, batch, latents, use_truth):
        """Returns what `draw` does, and `states`, each with an axis for the steps."""
        model, frames, memories, steps = self.model, value(batch["frames"]), {}, []
        estimate = {"frames": 0, "states": 0}
        r = c = 0 if latents is None else 0 * latents[:, 0]
        for t, use in enumerate(use_truth.T):
            given = min(t, frames.shape[1] - 1)
            frame = np.where(use[:, None, None, None], frames[:, given], estimate["frames"])
            parts, estimate_of_state = (
                [batch["actions"][:, t]] if "actions" in model.needs else [],
                0,
            )
            if "states" in model.needs:
                parts.append(np.where(use[:, None], batch["states"][:, given], estimate["states"]))
                estimate_of_state = dense(model.state_model.dense, np.concatenate(parts, -1))
            if latents is not None:
                cell = model.memory.cell
                gates = dense(cell, latents[:, t]) + r @ value(cell.recurrent_kernel)
                write, forget, g, read = np.split(gates, 4, -1)
                c = expit(forget) * c + expit(write) * np.tanh(g)
                r = expit(read) * np.tanh(c)
                parts.append(r)
            condition = np.concatenate(parts, -1) if parts else None
            hidden = self.unet(np.concatenate([frame, frames[:, 0]], -1), condition, memories)
            estimate = self.draw(frame, frames[:, 0], *hidden)
            estimate["states"] = estimate_of_state + np.zeros((len(frame), 1))
            steps.append(estimate)
        return {name: np.stack([step[name] for step in steps], 1) for name in estimate}
