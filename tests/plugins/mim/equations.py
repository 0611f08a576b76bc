"""MIM as published, line by line in float64. Only the weights come from the model."""

import numpy as np
from numpy import tanh
from scipy.special import expit as sigmoid

from tests.layers.reference import convolve, patch


def conv(gates, name, x, chunks):
    return np.split(convolve(gates.convolutions[name], x), chunks, axis=-1)


def st_lstm(cell, x, h, c, m):
    ix, fx, gx, jx, kx, qx, ox = conv(cell.gates, "x", x, 7)
    ih, fh, gh, oh = conv(cell.gates, "h", h, 4)
    im, fm, gm = conv(cell.gates, "m", m, 3)
    c = sigmoid(fx + fh + 1) * c + sigmoid(ix + ih) * tanh(gx + gh)
    m = sigmoid(kx + fm + 1) * m + sigmoid(jx + im) * tanh(qx + gm)
    both = np.concatenate([c, m], axis=-1)
    (o,) = conv(cell.output_gate, "cm", both, 1)
    return sigmoid(ox + oh + o) * tanh(convolve(cell.projection, both)), c, m


def mim_n(memory, u, n):
    gu, iu, fu, ou = conv(memory.gates, "u", u, 4)
    gn, in_, fn = conv(memory.gates, "v", n, 3)
    n = sigmoid(fu + fn) * n + sigmoid(iu + in_) * tanh(gu + gn)
    (on,) = conv(memory.output_gate, "w", n, 1)
    return sigmoid(ou + on) * tanh(n), n


def mim_s(memory, d, c, s):
    gd, id_, fd, od = conv(memory.gates, "u", d, 4)
    gc, ic, fc, oc = conv(memory.gates, "v", c, 4)
    s = sigmoid(fd + fc) * s + sigmoid(id_ + ic) * tanh(gd + gc)
    (os,) = conv(memory.output_gate, "w", s, 1)
    return sigmoid(od + oc + os) * tanh(s), s


def block(cell, x, h, r, m):
    ix, gx, fx, ox = conv(cell.gates, "x", x, 4)
    it, gt, ot = conv(cell.gates, "h", h, 3)
    im, gm, fm, om = conv(cell.gates, "m", m, 4)
    m = sigmoid(fx + fm + 1) * m + sigmoid(ix + im) * tanh(gx + gm)
    c = r + sigmoid(ix + it) * tanh(gx + gt)
    both = np.concatenate([c, m], axis=-1)
    return sigmoid(ox + ot + om) * tanh(convolve(cell.projection, both)), c, m


def forecast(model, frames, horizon, p, non_stationary=True, stationary=True):
    """Returns the forecast, still in patches of side `p`."""
    patches, cells = patch(frames, p), model.cells
    context = frames.shape[1]
    m = zero = np.zeros((*patches[:, 0].shape[:-1], cells[0].filters))
    h, c, s, n = ([zero] * len(cells) for _ in range(4))
    outputs = []
    for t in range(context + horizon - 1):
        x = patches[:, t] if t < context else outputs[-1]
        old_h = list(h)
        h[0], c[0], m = st_lstm(cells[0], x, h[0], c[0], m)
        for k, cell in enumerate(cells[1:], start=1):
            d = zero if t == 0 else h[k - 1] - old_h[k - 1]
            if non_stationary and t > 0:
                d, n[k] = mim_n(cell.mim_n, d, n[k])
            r, s[k] = mim_s(cell.mim_s, d, c[k], s[k]) if stationary else (d, zero)
            h[k], c[k], m = block(cell, h[k - 1], h[k], r, m)
        outputs.append(convolve(model.head, h[-1]))
    return np.stack(outputs[-horizon:], axis=1)
