"""Records 20 Adam steps of the PyTorch baseline, which the tests hold our training to.

    .venv-torch/bin/python -m benchmarks.torch_training tests/golden/training.npz

Each model starts from the weights of its reference vector. The file holds the batches, each
model's losses, and its forecast of the first batch after training.
"""

import argparse

import numpy as np
import torch
import torch.nn.functional as F

from benchmarks import torch_baseline

STEPS, CLIPS, CONTEXT, SIDE, RATE = 20, 3, 4, 16, 1e-3
HORIZONS = {"predrnn": 3, "tau": 3, "simvp": 6}  # SimVP takes two passes.


def moving_squares(length, side=SIDE):
    """Returns uint8 `(STEPS, CLIPS, length, side, side, 1)`."""
    random = np.random.default_rng(0)
    clips = np.zeros((STEPS * CLIPS, length, side, side, 1), "uint8")
    for clip in clips:
        clip[:, : side // 3, : side // 3] = random.integers(128, 256)
        start, speed = random.integers(0, side, 2), random.integers(-2, 3, 2)
        for t, frame in enumerate(clip):
            frame[:] = np.roll(frame, start + t * speed, (0, 1))
    return clips.reshape(STEPS, CLIPS, *clips.shape[1:])


def divergence(forecast, future):
    p, q = (F.softmax(each.diff(dim=1).flatten(2) / 0.1, -1) for each in (forecast, future))
    return (p * torch.log(p / (q + 1e-12) + 1e-12)).mean()


def estimates(net, clips):
    """Returns the last frames of the clips, as estimated from their context."""
    if net.o.model in torch_baseline.RECURRENT:
        return net(clips[:, :CONTEXT])
    passes = [clips[:, :CONTEXT]]
    for _ in range(0, net.o.horizon, CONTEXT):
        passes.append(net(passes[-1]))
    return torch.cat(passes[1:], 1)[:, : net.o.horizon]


def train(net, batches):
    """Returns the loss before each step, and the trained forecast of the first batch."""
    batches = torch.tensor(batches[:, :, : CONTEXT + net.o.horizon]) / 255
    estimates(net, batches[0])  # Makes the weights.
    optimizer = torch.optim.Adam([w for w in net.weights.values() if w.requires_grad], RATE)
    net.training, losses = True, []
    for clips in batches:
        video = estimates(net, clips)
        truth = clips[:, -video.shape[1] :]
        loss = F.mse_loss(video, truth)
        if net.o.model == "tau":
            loss = loss + 0.1 * divergence(video, truth)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    net.training = False
    return np.array(losses), estimates(net, batches[0])[:, -net.o.horizon :].detach().numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output")
    output = parser.parse_args().output
    saved = {"batches": moving_squares(CONTEXT + max(HORIZONS.values()))}
    for name, horizon in HORIZONS.items():
        options = torch_baseline.parse([name])
        vector = torch_baseline.load_vector(options)
        options.horizon = horizon
        results = train(torch_baseline.build(options, vector), saved["batches"])
        saved[f"{name}_losses"], saved[f"{name}_forecast"] = results
    np.savez_compressed(output, **saved)


if __name__ == "__main__":
    main()
