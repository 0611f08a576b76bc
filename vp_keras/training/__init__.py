"""Training under `model.fit` and tf.distribute."""
