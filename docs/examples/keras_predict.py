"""Calls `predict` on one image at a time. The weights are seeded."""

import keras
import numpy
from workload import SEED, serve

keras.utils.set_random_seed(1)
model = keras.applications.MobileNet((128, 128, 3), weights=None, classifier_activation=None)
# Untrained, a deep network's activations would fade to nothing.
for layer in model.layers:
    if isinstance(layer, keras.layers.BatchNormalization):
        layer.momentum = 0.0
noise = numpy.random.default_rng(SEED)
model(numpy.random.default_rng(1).random((4, 128, 128, 3), "f4"), training=True)
serve(lambda image: model.predict(image, verbose=0), lambda: noise.random((1, 128, 128, 3), "f4"),
      24)
