"""A small Keras model: keras_workloads.py eager|function|xla. It prints its result."""

import sys

import keras
import numpy
import tensorflow as tf


def twin_convolutions():
    """Two layers of one shape, whose weights a cache that goes by shape would mix up."""
    keras.utils.set_random_seed(0)
    layers = keras.layers
    return keras.Sequential([keras.Input((14, 14, 3)), layers.Conv2D(1024, 3, activation="relu"),
                             layers.DepthwiseConv2D(7, padding="same", activation="relu"),
                             layers.DepthwiseConv2D(7, padding="same", activation="relu"),
                             layers.GlobalAveragePooling2D(), layers.Dense(64)])


def image():
    return numpy.random.default_rng(0).normal(size=(1, 14, 14, 3)).astype("float32")


if __name__ == "__main__":
    model = twin_convolutions()
    if sys.argv[1] != "eager":
        model = tf.function(model, jit_compile=sys.argv[1] == "xla")
    print("result", [abs(model(image()).numpy()).sum() for _ in range(4)][-1])
