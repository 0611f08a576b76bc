"""The wavelet GAN written plainly, one frame at a time, in NumPy and PyWavelets."""

import warnings

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit


def dwt2(x, wavelet="haar"):
    low, details = pywt.dwt2(x, wavelet, "symmetric", axes=(-3, -2))
    return np.concatenate([low, *details], -1)


def wavedec(x, wavelet="haar", levels=3, axis=1):
    with warnings.catch_warnings(action="ignore"):  # Of more levels than the length deserves.
        return np.concatenate(pywt.wavedec(x, wavelet, "symmetric", levels, axis), axis)


def conv(layer, x, stride=1):
    return correlate(x, layer.kernel.numpy(), stride) + (
        layer.bias.numpy() if layer.use_bias else 0
    )


def correlate(x, kernel, stride=1):
    margin = len(kernel) - stride
    pads = (margin // 2, margin - margin // 2)
    windows = sliding_window_view(np.pad(x, [(0, 0), pads, pads, (0, 0)]), kernel.shape[:2], (1, 2))
    return np.einsum("bhwcij,ijcf->bhwf", windows[:, ::stride, ::stride], kernel, optimize=True)


def relu(x):
    return np.maximum(x, 0)


def leaky(x):
    return np.maximum(x, 0.2 * x)


def pool(x):
    return (x[:, ::2, ::2] + x[:, 1::2, ::2] + x[:, ::2, 1::2] + x[:, 1::2, 1::2]) / 4


def unpool(x):
    return np.kron(x, np.array([[1, 0], [0, 0]]).reshape(1, 2, 2, 1))


def stacked(frames):
    return np.concatenate(list(frames.swapaxes(0, 1)), -1)


def dense_convs(block):
    """Yields the kernel and bias of each of a dense block's convolutions, as ESRGAN has them."""
    growth = block.growth
    for i in range(block.depth):
        width = growth if i < block.depth - 1 else block.readers[0].kernel.shape[2]
        shares = [
            reader.kernel.numpy()[..., (i - j) * growth :][..., :width]
            for j, reader in enumerate(block.readers[: i + 1])
        ]
        yield np.concatenate(shares, 2), block.readers[0].bias.numpy()[i * growth :][:width]


def rrdb(layer, x):
    y = x
    for block in layer.blocks:
        seen = [y]
        for kernel, bias in dense_convs(block):
            last = correlate(np.concatenate(seen, -1), kernel) + bias
            seen.append(leaky(last))
        y = y + 0.2 * last
    return x + 0.2 * y


def attention(layer, change):
    for chain, head in zip(layer.chains, layer.heads, strict=True):
        u = leaky(conv(chain.convs[1], leaky(conv(chain.convs[0], change))))
        yield expit(conv(head, u))
        change = pool(u)


def encode(encoder, frame, change):
    f, low = conv(encoder.stem, frame), frame
    maps = list(attention(encoder.attention, change)) if encoder.attention else [0, 0, 0]
    for i in range(3):
        f = rrdb(encoder.rrdbs[i], f) * (1 + maps[i])
        f = pool(conv(encoder.transitions[i], relu(f)))
        if encoder.wavelets:
            bands, (first, second) = dwt2(low), encoder.wavelets.chains[i].convs
            f, low = f + relu(conv(second, relu(conv(first, bands)))), np.split(bands, 4, -1)[0]
    return relu(conv(encoder.head, relu(f)))


def decode(model, x, frames):
    if model.temporal:
        y = stacked(wavedec(np.stack(frames[-model.temporal.frames :], 1)))
        for each in model.temporal.convs:
            y = relu(conv(each, y, stride=2))
        x = np.concatenate([x, y], -1)
    for chain in model.decoder.chains:
        x = unpool(x)
        for each in chain.convs:
            x = relu(conv(each, x))
    return np.tanh(conv(model.decoder.head, x))


def predict(model, context, horizon):
    given, frames = context.shape[1], list(2.0 * context.swapaxes(0, 1) - 1)
    gates, h, c = model.memory.gates.convolutions, None, 0
    for t in range(given + horizon - 1):
        x = encode(model.encoder, frames[t], frames[t] - frames[max(t - 1, 0)])
        i, f, g, o = np.split(conv(gates["x"], x) + (conv(gates["h"], h) if t else 0), 4, -1)
        c = expit(f + 1) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        if t >= given - 1:
            frames.append(decode(model, h, frames))
    return (np.stack(frames[given:], 1) + 1) / 2


def discriminate(layer, clips, axes=(0, 1, 2)):
    x = leaky(conv(layer.convs[0], stacked(2.0 * clips - 1), stride=2))
    for each, norm in zip(layer.convs[1:], layer.norms, strict=True):
        x = conv(each, x, stride=2)
        x = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)
        x = leaky(x * norm.gamma.numpy() + norm.beta.numpy())
    return x.reshape(len(x), -1) @ layer.head.kernel.numpy()[:, 0] + layer.head.bias.numpy()
