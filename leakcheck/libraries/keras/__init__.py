"""Keras and tf.data."""
