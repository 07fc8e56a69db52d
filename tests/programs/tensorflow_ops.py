"""Runs a few TensorFlow ops eagerly, in a graph and under XLA, and prints the results.

With a folder as its argument, it runs under TensorFlow's own profiler, and writes what that saw to
events.json.
"""

import json
import sys
from pathlib import Path

import numpy
import tensorflow as tf


def work():
    random = numpy.random.default_rng(0)
    image = tf.constant(random.normal(size=(2, 16, 16, 8)).astype("float32"))
    kernel = tf.Variable(random.normal(size=(3, 3, 8, 32)).astype("float32"))

    def network(x):
        with tf.name_scope("stem"):
            x = tf.nn.conv2d(x, kernel, 1, "SAME", name="conv")
        return tf.reduce_sum(tf.math.cumsum(x, axis=1, name="running"))

    @tf.function
    def graph(x):
        return network(x)

    @tf.function(jit_compile=True)
    def compiled(x):
        return network(x)

    for function, calls in ((network, 3), (graph, 20), (compiled, 5)):
        print("result", [function(image).numpy() for _ in range(calls)][-1])
    try:
        tf.matmul(tf.ones((2, 3)), tf.ones((2, 3)))
    except tf.errors.InvalidArgumentError:
        print("refused")
    ones = tf.ones(2)
    tf.config.experimental.set_synchronous_execution(False)
    print("queued", tf.function(lambda x: tf.math.cumprod(x))(ones).numpy())


def event_names(folder):
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace
    [file] = Path(folder).rglob("*.xplane.pb")
    return [plane.event_metadata[event.metadata_id].name
            for plane in XSpace.FromString(file.read_bytes()).planes
            for line in plane.lines for event in line.events]


if __name__ == "__main__":
    if len(sys.argv) == 1:
        work()
    else:
        with tf.profiler.experimental.Profile(sys.argv[1]):
            work()
        Path("events.json").write_text(json.dumps(event_names(sys.argv[1])))
