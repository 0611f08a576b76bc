"""Learned perceptual distance: LPIPS 0.1 (Zhang et al., 2018, arXiv 1801.03924)."""

import functools
from pathlib import Path

import numpy as np
from keras import ops

from vp_keras.metrics.perceptual import ALEXNET, VGG16, Perceptual
from vp_keras.typing import Tensor

HEADS = Path(__file__).with_name("lpips_heads.npz")


class LPIPS(Perceptual):
    """The squared distance between features, with a learned weight for each channel."""

    def compare(self, stage: int, a: Tensor, b: Tensor) -> Tensor:
        return ops.sum(ops.mean(ops.square(a - b), (1, 2)) * self._heads[stage], -1)

    @functools.cached_property
    def _heads(self) -> list[np.ndarray]:
        with np.load(HEADS) as file:
            return [file[f"{self.name}.{stage}"] for stage in range(len(self.NETWORK.stages))]


class LPIPSVGG(LPIPS):
    """LPIPS with VGG16; lower is better. It needs the extra `pretrained`.

    Without `weights`, it downloads the hub model `timm/vgg16.tv_in1k` (553 MB) once.
    """

    name = "lpips_vgg"
    NETWORK = VGG16


class LPIPSAlex(LPIPS):
    """LPIPS with AlexNet, as OpenSTL and PredRNN report; lower is better.

    It needs the extra `pretrained`, and `weights`: there is no download.
    """

    name = "lpips_alex"
    NETWORK = ALEXNET
