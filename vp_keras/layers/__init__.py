"""Layers that several papers share."""

from vp_keras.layers.activations import leaky_relu
from vp_keras.layers.base import Layer, serializable
from vp_keras.layers.batch_norm import BatchNorm
from vp_keras.layers.cell import Carry, Cell, State, Step
from vp_keras.layers.convlstm import ConvLSTMCell
from vp_keras.layers.convolution import Convolution, forced_algorithm
from vp_keras.layers.convolution import prepare as prepare_convolution
from vp_keras.layers.gates import Gates
from vp_keras.layers.gaussian import gaussian_kl, gaussian_sample
from vp_keras.layers.nearest import nearest_rows
from vp_keras.layers.norm import FrameNorm, Norm, centred_and_scale
from vp_keras.layers.patches import Patch, Unpatch
from vp_keras.layers.repeating import extend_edge, repeat_pixels
from vp_keras.layers.resnet import ResNet
from vp_keras.layers.spatial_transformer import crop_boxes, paste_boxes
from vp_keras.layers.strided import Doubling, Halving

__all__ = [
    "BatchNorm",
    "Carry",
    "Cell",
    "ConvLSTMCell",
    "Convolution",
    "Doubling",
    "FrameNorm",
    "Gates",
    "Halving",
    "Layer",
    "Norm",
    "Patch",
    "ResNet",
    "State",
    "Step",
    "Unpatch",
    "centred_and_scale",
    "crop_boxes",
    "extend_edge",
    "forced_algorithm",
    "gaussian_kl",
    "gaussian_sample",
    "leaky_relu",
    "nearest_rows",
    "paste_boxes",
    "prepare_convolution",
    "repeat_pixels",
    "serializable",
]
