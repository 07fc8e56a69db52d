"""Each op's backward pass against PyTorch in double precision, and against finite differences."""

import numpy
import pytest
from harness import relative_error, report, rows, run_model, save_model

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnx.numpy_helper")
pytest.importorskip("onnx.helper")
F = torch.nn.functional
SHAPE = (3, 4, 9, 7)
NORM = {"scale": (12,), "shift": (12,), "mean": (12,), "variance": (12,)}


def op(name, inputs="h", output="y", **attributes):
    return onnx.helper.make_node(name, inputs.split(), [output], name=output, **attributes)


# Each follows a convolution that gives h, of 3x12x9x7: nodes, weights, and the same in PyTorch.
CASES = {
    "conv": ([op("Conv", "h w b", strides=[2, 1], pads=[1, 2, 1, 2], dilations=[1, 2])],
             {"w": (20, 12, 3, 3), "b": (20,)},
             lambda h, p: F.conv2d(h, p["w"], p["b"], (2, 1), (1, 2), (1, 2))),
    "grouped": ([op("Conv", "h w", group=3, strides=[2, 2])], {"w": (6, 4, 2, 2)},
                lambda h, p: F.conv2d(h, p["w"], stride=2, groups=3)),
    "depthwise": ([op("Conv", "h w", group=12, pads=[1] * 4)], {"w": (12, 1, 3, 3)},
                  lambda h, p: F.conv2d(h, p["w"], padding=1, groups=12)),
    "transposed": ([op("ConvTranspose", "h w b", strides=[2, 2], pads=[1] * 4, group=2)],
                   {"w": (12, 5, 4, 4), "b": (10,)},
                   lambda h, p: F.conv_transpose2d(h, p["w"], p["b"], 2, 1, groups=2)),
    "norm": ([op("BatchNormalization", "h scale shift mean variance")], NORM,
             lambda h, p: F.batch_norm(h, None, None, p["scale"], p["shift"], True)),
    "relu": ([op("Relu")], {}, lambda h, p: F.relu(h)),
    "two_slopes": ([op("LeakyRelu", "h", "a", alpha=0.1), op("LeakyRelu", "a", alpha=0.6)], {},
                   lambda h, p: F.leaky_relu(F.leaky_relu(h, 0.1), 0.6)),
    "negative_slope": ([op("LeakyRelu", alpha=-0.5)], {}, lambda h, p: F.leaky_relu(h, -0.5)),
    "relu6": ([op("Constant", "", "zero", value_float=0.0),
               op("Constant", "", "six", value_float=6.0), op("Clip", "h zero six")], {},
              lambda h, p: F.relu6(h)),
    "sigmoid": ([op("Sigmoid")], {}, lambda h, p: torch.sigmoid(h)),
    "softplus": ([op("Softplus")], {}, lambda h, p: F.softplus(h)),
    "tanh": ([op("Tanh")], {}, lambda h, p: torch.tanh(h)),
    "max_pool": ([op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)], {},
                 lambda h, p: F.max_pool2d(h, 3, 2, 1)),
    "average": ([op("AveragePool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)], {},
                lambda h, p: F.avg_pool2d(h, 3, 2, 1, count_include_pad=False)),
    "padded_average": ([op("AveragePool", kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)],
                       {}, lambda h, p: F.avg_pool2d(h, 3, 1, 1)),
    "residual": ([op("Conv", "h w", "a", pads=[1] * 4), op("Add", "a h", "s"), op("Relu", "s", "r"),
                  op("Add", "r b")], {"w": (12, 12, 3, 3), "b": (12, 1, 1)},
                 lambda h, p: F.relu(F.conv2d(h, p["w"], padding=1) + h) + p["b"]),
    "classifier": ([op("GlobalAveragePool", "h", "a"), op("Flatten", "a", "f"),
                    op("Gemm", "f w b", transB=1)], {"w": (5, 12), "b": (5,)},
                   lambda h, p: F.linear(h.mean((2, 3)), p["w"], p["b"])),
    "untransposed": ([op("ReduceMean", "h", "f", axes=[2, 3], keepdims=0), op("Gemm", "f w")],
                     {"w": (12, 5)}, lambda h, p: h.mean((2, 3)) @ p["w"]),
    "scaled": ([op("ReduceMean", "h", "f", axes=[2, 3], keepdims=0),
                op("Gemm", "f w b", transA=1, alpha=0.5, beta=2.0)], {"w": (3, 5), "b": (1, 5)},
               lambda h, p: 0.5 * h.mean((2, 3)).T @ p["w"] + 2 * p["b"]),
}


class Case:
    def __init__(self, name):
        nodes, shapes, self.function = CASES[name]
        self.nodes = [op("Conv", "x first", "h", pads=[1] * 4), *nodes]
        torch.manual_seed(1)
        self.x = 2 * torch.randn(SHAPE)
        self.weights = {key: torch.rand(shape) if key == "variance" else 0.4 * torch.randn(shape)
                        for key, shape in {"first": (12, 4, 3, 3), **shapes}.items()}
        self.doubles = {key: value.double().requires_grad_() for key, value in self.weights.items()}
        y = self.function(self.hidden(), self.doubles)
        self.target = torch.randint(5, y.shape[:1]) if y.dim() == 2 else torch.randn(y.shape)
        numpy.save("x.npy", self.x.numpy())
        numpy.save("target.npy", self.target.numpy())

    def hidden(self):
        return F.conv2d(self.x.double(), self.doubles["first"], padding=1)

    def loss(self):
        y = self.function(self.hidden(), self.doubles)
        if y.dim() == 2:
            return F.cross_entropy(y, self.target)
        return F.mse_loss(y, self.target.double())

    def run(self, *words, weights=None, mode=("--train", "--target", "target.npy"), **options):
        tensors = [onnx.numpy_helper.from_array(value.numpy(), key)
                   for key, value in (weights or self.weights).items()]
        run_model(save_model(self.nodes, SHAPE, tensors), "--input", "x=x.npy", *mode, *words,
                  **options)


def saved(name):
    return numpy.load(f"out/{name}.npy")


@pytest.mark.parametrize("name", CASES)
def test_gradients_agree_with_pytorch(runner, name):
    case = Case(name)
    assert case.hidden().max() > 6  # past relu6's upper bound
    loss = case.loss()
    loss.backward()
    for switches in ("--backend reference", "--layout propagate --fuse on", "--layout nchw",
                     "--layout nhwc", "--preset eager", "--reference-ops Conv"):
        case.run("--steps", 1, *switches.split(), runner=runner)
        assert saved("loss") == pytest.approx(loss.item(), rel=1e-5), switches
        for key, weight in case.doubles.items():
            if weight.grad is not None:
                error = relative_error(saved(f"gradient_{key}"), weight.grad.numpy())
                assert error < 1e-4, (switches, key)
        if name not in ("scaled", "residual"):
            assert "fallbacks" not in report()["environment"], switches


@pytest.mark.parametrize("name", CASES)
def test_reference_gradients_agree_with_finite_differences(name):
    case = Case(name)
    reference = ("--steps", 1, "--backend", "reference")
    case.run(*reference)
    gradients = {key: torch.from_numpy(saved(f"gradient_{key}"))
                 for key in case.weights if key not in ("mean", "variance")}
    for key, gradient in gradients.items():
        # Mostly along the gradient, so that the loss moves by more than its rounding.
        step = 0.01 * gradient / gradient.norm() * (0.5 + torch.rand(gradient.shape))
        losses = []
        for sign in (1, -1):
            case.run(*reference, weights={**case.weights, key: case.weights[key] + sign * step})
            losses.append(float(saved("loss")))
        assert (losses[0] - losses[1]) / 2 == pytest.approx((gradient * step).sum(), rel=0.02), key


@pytest.mark.parametrize("words, optimizer", [
    ("--optimizer sgd --lr 0.05 --momentum 0.8", lambda p: torch.optim.SGD(p, 0.05, 0.8)),
    ("--optimizer adam --lr 0.01", lambda p: torch.optim.Adam(p, 0.01))])
def test_updates_follow_pytorchs_optimizers(runner, words, optimizer):
    case = Case("conv")
    updater = optimizer(case.doubles.values())
    for _ in range(4):
        updater.zero_grad()
        case.loss().backward()
        updater.step()
    case.run("--steps", 4, *words.split(), runner=runner)
    for key, weight in case.doubles.items():
        change = (weight - case.weights[key]).detach().numpy()
        assert relative_error(saved(f"weight_{key}") - case.weights[key].numpy(), change) < 2e-3


@pytest.mark.parametrize("switch, layout", [
    ("--layout nchw", "abcd"), ("--layout nhwc", "acdb"), ("--layout propagate", ""),
    ("--backend reference", None)])
def test_batch_norm_keeps_the_plain_biased_variance(runner, switch, layout):
    case = Case("norm")
    case.nodes[1] = op("BatchNormalization", "h scale shift mean variance", momentum=0.7)
    h, p = case.hidden().detach(), {key: w.double() for key, w in case.weights.items()}
    case.run("--steps", 2, "--lr", 0, *switch.split(), runner=runner)
    # Two steps keep 0.7 * 0.7 of the start. The unbiased variance would be 0.5% larger.
    for key, batch in (("mean", h.mean((0, 2, 3))), ("variance", h.var((0, 2, 3), unbiased=False))):
        assert relative_error(saved(f"weight_{key}"), (0.49 * p[key] + 0.51 * batch).numpy()) < 1e-5
    if layout is not None:
        assert any(row["primitive"] == "batch_normalization" and layout in row["layout"]
                   for row in report("--by", "primitive,layout")["rows"])
    case.run("--steps", 1, *switch.split(), mode=(), runner=runner)
    expected = F.batch_norm(h, p["mean"], p["variance"], p["scale"], p["shift"])
    assert relative_error(saved("output_0"), expected.numpy()) < 1e-5


def test_two_slopes_share_no_primitive(runner):
    Case("two_slopes").run("--steps", 3, "--cache", "library", runner=runner)
    found = rows("--by", "op,primitive")
    for name in ("LeakyRelu / eltwise", "LeakyReluGrad / eltwise"):
        assert (found[name]["cache_misses"], found[name]["cache_hits"]) == (2, 4)
