"""VGG cosine similarity, as SAVP reports it (Lee et al., 2018, arXiv 1804.01523)."""

from keras import ops

from vp_keras.metrics.perceptual import VGG16, Perceptual
from vp_keras.typing import Tensor


class VGGCosine(Perceptual):
    """The cosine between VGG16's features, averaged over positions and five layers; 1 is best.

    It has the weights and the needs of `lpips_vgg`. SAVP used Caffe's weights, which score
    differently.
    """

    name = "vgg_cosine"
    higher_is_better = True
    NETWORK = VGG16

    def compare(self, stage: int, a: Tensor, b: Tensor) -> Tensor:
        return ops.mean(ops.sum(a * b, -1), (1, 2)) / len(VGG16.stages)
