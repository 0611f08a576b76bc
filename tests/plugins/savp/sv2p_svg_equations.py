"""SV2P and SVG step by step in float64 NumPy. Only weights and noise come from the models."""

import itertools

import numpy as np
from scipy.special import expit, softmax

from tests.layers.reference import convolve, correlate, normalise


def weights(layer):
    return {weight.name: weight.numpy().astype("float64") for weight in layer.weights}


def join(*parts):
    return np.concatenate(parts, axis=-1)


def relu(x):
    return np.maximum(x, 0)


def halve(x, kernel):
    """Padding by (0, 1), (1, 1) or (1, 2) for sides 3, 4 and 5; then every second window."""
    size, (_, height, width, _) = len(kernel), x.shape
    margin = {3: (0, 1), 4: (1, 1), 5: (1, 2)}[size]
    x = np.pad(x, [(0, 0), margin, margin, (0, 0)])
    taps = itertools.product(range(size), repeat=2)
    return sum(x[:, i : i + height : 2, j : j + width : 2] @ kernel[i, j] for i, j in taps)


def double(x, kernel):
    size, (clips, height, width, _) = len(kernel), x.shape
    y = np.zeros((clips, 2 * height + size, 2 * width + size, kernel.shape[-1]))
    for i, j in itertools.product(range(size), repeat=2):
        y[:, i : i + 2 * height : 2, j : j + 2 * width : 2] += x @ kernel[i, j]
    crop = {3: 0, 4: 1, 5: 1}[size]
    return y[:, crop : crop + 2 * height, crop : crop + 2 * width]


def by(operation, layer, x):
    return operation(x, weights(layer)["kernel"]) + weights(layer).get("bias", 0)


def lstm(cell, x, states, forget_bias):
    h, c = states.get(cell.name, [np.zeros((*x.shape[:-1], cell.filters))] * 2)
    gates = convolve(cell.gates.convolutions["x"], x) + convolve(cell.gates.convolutions["h"], h)
    i, f, g, o = np.split(gates, 4, axis=-1)
    c = expit(f + forget_bias) * c + expit(i) * np.tanh(g)
    states[cell.name] = expit(o) * np.tanh(c), c
    return states[cell.name][0]


def layer_norm(layer, x):
    return normalise(x, **weights(layer))


def sv2p_posterior(model, frames):
    layers, norms = model.posterior.convolutions, model.posterior.norms
    x = join(*frames.swapaxes(0, 1))
    for index, operation in enumerate([halve, halve, correlate]):
        x = relu(layer_norm(norms[index], by(operation, layers[index], x)))
    mean, spread = np.split(by(halve, layers[3], x), 2, axis=-1)
    return layer_norm(norms[3], mean), relu(layer_norm(norms[4], spread)) - 5


def sv2p_step(net, frame, condition, states):
    def recur(x, *numbers):
        for name in (f"lstm{number}" for number in numbers):
            x = layer_norm(net.norms[name], lstm(net.cells[name], x, states, 1))
        return x

    a = relu(layer_norm(net.norms["first"], by(halve, net.downs[0], frame)))
    b = relu(by(halve, net.downs[1], recur(a, 1, 2)))
    x = relu(by(halve, net.downs[2], recur(b, 3, 4)))
    m = recur(relu(convolve(net.join, join(x, condition))), 5)
    x = join(recur(relu(by(double, net.ups[0], m)), 6), b)
    x = join(recur(relu(by(double, net.ups[1], x)), 7), a)
    y = layer_norm(net.norms["last"], by(double, net.ups[2], x))
    scratch, masks = np.split(convolve(net.head, y), [frame.shape[-1]], axis=-1)
    kernels = relu(convolve(net.motion, m.reshape(len(m), 1, 1, -1)) - 1e-12) + 1e-12
    kernels = kernels.reshape(len(m), 5, 5, -1)
    kernels /= kernels.sum((1, 2), keepdims=True)
    colours = np.eye(frame.shape[-1])
    warps = [
        [correlate(one[None], own[..., n, None, None] * colours)[0] for one, own in pairs]
        for pairs in [list(zip(frame, kernels, strict=True))]
        for n in range(kernels.shape[-1])
    ]
    candidates, masks = np.array([frame, expit(scratch), *warps]), softmax(masks, axis=-1)
    return np.einsum("nbhwc,bhwn->bhwc", candidates, masks)


def sv2p(model, clips, context, latents, forced=False):
    """Returns the estimates of all frames and states after the first. `latents` is by step."""
    memory, frames, states = {}, [], []
    for t, z in enumerate(latents):
        true = forced or t < context
        if model.state_model:
            control = join(clips["actions"][:, t], clips["states"][:, t] if true else states[-1])
            linear = weights(model.state_model)
            states.append(control @ linear["kernel"] + linear["bias"])
            z = join(np.ones_like(z[..., :1]) * control[:, None, None], z)
        frame = clips["frames"][:, t] if true else frames[-1]
        frames.append(sv2p_step(model.generator, frame, z, memory))
    return np.stack(frames, axis=1), np.stack(states, axis=1) if states else None


def batch_norm(layer, x, training):
    w = weights(layer)
    mean, variance = w["moving_mean"], w["moving_variance"]
    if training:
        mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
    return (x - mean) / np.sqrt(variance + 1e-5) * w["gamma"] + w["beta"]


def activate(norm, x, training):
    if norm is None:
        return expit(x)
    x = batch_norm(norm, x, training)
    return np.maximum(x, 0.2 * x)


def svg_encode(net, x, training=False):
    skips = []
    for blocks in net.levels:
        for block in blocks:
            x = by(correlate if net.vgg else halve, block.convolution, x)
            x = activate(block.norm, x, training)
        skips.append(x)
        if net.vgg:
            x = np.max([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)], axis=0)
    code = convolve(net.to_code, x.reshape(len(x), 1, 1, -1))
    return np.tanh(batch_norm(net.norm, code, training)), skips


def svg_decode(net, code, skips, training=False):
    x = activate(net.norm, convolve(net.from_code, code).reshape(-1, *net.start), training)
    for (first, *rest), other, skip in list(zip(net.levels, net.of_skips, skips, strict=True))[
        ::-1
    ]:
        own = weights(first.convolution)
        kernel = np.concatenate([own["kernel"], weights(other)["kernel"]], axis=2)
        if net.vgg:
            x = correlate(join(x.repeat(2, 1).repeat(2, 2), skip), kernel)
        else:
            x = double(join(x, skip), kernel)
        x = activate(first.norm, x + own.get("bias", 0), training)
        for block in rest:
            x = activate(block.norm, convolve(block.convolution, x), training)
    return x


def svg_step(model, code, next_code, epsilon, states):
    """Returns the predicted code, and the KL divergence as the paper's code writes it."""

    def run(name, x):
        x = convolve(model.recurrences[name].embed, x)
        for cell in model.recurrences[name].cells:
            x = lstm(cell, x, states, 0)
        return convolve(model.recurrences[name].head, x)

    def gaussian(name, x):
        mean, log_variance = np.split(run(name, x), 2, axis=-1)
        return mean, np.exp(log_variance / 2)

    mean_p, sigma_p = gaussian("prior", code) if "prior" in model.recurrences else (0, 1)
    mean, sigma = (mean_p, sigma_p) if next_code is None else gaussian("posterior", next_code)
    kl = np.log(sigma_p / sigma) + (sigma**2 + (mean - mean_p) ** 2) / (2 * sigma_p**2) - 0.5
    return np.tanh(run("predictor", join(code, mean + sigma * epsilon))), kl


def svg_forecast(model, context, epsilons):
    frames, states, given = list(context.swapaxes(0, 1)), {}, context.shape[1]
    skips = svg_encode(model.encoder, frames[-1])[1]
    for t, epsilon in enumerate(epsilons):
        code = svg_encode(model.encoder, frames[t])[0]
        next_code = svg_encode(model.encoder, frames[t + 1])[0] if t + 1 < given else None
        predicted, _ = svg_step(model, code, next_code, epsilon, states)
        if t + 1 >= given:
            frames.append(svg_decode(model.decoder, predicted, skips))
    return np.stack(frames[given:], axis=1)


def svg_training(model, frames, context, epsilons):
    """Returns the estimates of all frames after the first, and each clip's summed KL."""
    clips, length, *shape = frames.shape
    codes, skips = svg_encode(model.encoder, frames.reshape(-1, *shape), training=True)
    codes, states = codes.reshape(clips, length, 1, 1, -1), {}
    steps = [
        svg_step(model, codes[:, t], codes[:, t + 1], e, states) for t, e in enumerate(epsilons)
    ]
    predicted, kl = (np.stack(each, axis=1) for each in zip(*steps, strict=True))
    rows = [b * length + min(t, context - 1) for b in range(clips) for t in range(length - 1)]
    held = [skip[rows] for skip in skips]
    estimates = svg_decode(model.decoder, np.concatenate(predicted), held, training=True)
    return estimates.reshape(clips, length - 1, *shape), kl.sum((1, 2, 3, 4))
