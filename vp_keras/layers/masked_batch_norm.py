from vp_keras.layers.batch_norm import BatchNorm

MaskedBatchNorm = BatchNorm
