import keras
import numpy as np

from tests.layers.reference import assert_close, normal
from tests.plugins.wavelet.equations import dense_convs
from vpk_wavelet.blocks import RRDB, DenseBlock, UnpoolingConv
from vpk_wavelet.modules import DifferentialAttention


def test_unpooling_puts_each_value_at_the_top_left():
    layer = UnpoolingConv(1)
    layer.build((None, 1, 1, 1))
    layer.kernel.assign(np.pad([[1.0]], 1).reshape(3, 3, 1, 1))
    assert_close(layer(np.full((1, 1, 1, 1), 7.0))[0, ..., 0], [[7, 0], [0, 0]])


def test_an_rrdb_with_zero_weights_scales_its_input():
    layer, x = RRDB(growth=4, blocks=3, depth=5), normal(1, 4, 4, 6)
    layer.build(x.shape)
    layer.set_weights([0 * weight for weight in layer.get_weights()])
    assert_close(layer(x), 1.2 * x)


def test_attention_is_neutral_without_change_and_local_with_it():
    layer, change = DifferentialAttention(8), np.zeros((1, 16, 16, 1), "float32")
    for each in layer(change):
        np.testing.assert_array_equal(each, 0.5)
    change[0, 7, 9] = 1
    rows, columns = np.nonzero(np.asarray(layer(change)[0])[0, ..., 0] != 0.5)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (5, 9, 7, 11)


def test_each_convolution_of_a_dense_block_starts_with_glorots_variance():
    keras.utils.set_random_seed(0)
    block = DenseBlock(growth=16, depth=5)
    block.build((None, None, None, 40))
    for kernel, _ in dense_convs(block):
        assert_close(kernel.var(), 2 / (9 * sum(kernel.shape[2:])), 0.05)
