"""Programs in which a careless remedy gives a wrong result. It prints each one's values."""

import copy
import io
import json

import torch
from torch import nn
from torch.nn.utils import parametrize

import any_speed  # noqa: F401

CASES = []
case = CASES.append


def network():
    model = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(),
                          nn.Linear(8 * 4 * 4, 5))
    model[1].running_mean.normal_(), model[1].running_var.uniform_(0.5, 2)
    return model.eval()


def warmed(model, x):
    for _ in range(10):
        model(x)
    return lambda: model(x)


def image():
    return torch.randn(2, 4, 6, 6)


class Custom(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.conv, self.norm, self.function = *network()[:2], function
        self.eval()

    def forward(self, x):
        return self.function(self, x)


@case
def plain():
    return warmed(network(), image())


@case
def ranks():
    line, volume = nn.Conv1d(4, 8, 3, stride=2, padding=1), nn.Conv3d(4, 8, 3, groups=2)
    calls = [warmed(line.eval(), torch.randn(2, 4, 9)),
             warmed(volume.eval(), torch.randn(1, 4, 4, 4, 4))]
    return lambda: torch.cat([call().view(-1) for call in calls])


@case
def flattens_with_view():
    return warmed(Custom(lambda m, x: m.norm(m.conv(x)).view(2, -1)), image())


@case
def reads_before_the_norm():
    return warmed(Custom(lambda m, x: m.norm(y := m.conv(x)) + y), image())


@case
def other_shapes():
    model = nn.Conv2d(4, 8, 3).eval()
    warmed(model, image())
    return lambda: torch.cat([model(torch.ones(shape)).flatten()
                              for shape in [(1, 4, 9, 5), (4, 6, 6), (0, 4, 6, 6)]])


def after(change):
    def changed():
        model = network()
        call = warmed(model, image())
        change(model)
        return call
    changed.__name__ = change.__name__
    return case(changed)


@after
def written_in_place(model):
    model[0].weight[-1].mul_(2), model[4].weight[-1].add_(1)


@after
def written_through_data(model):
    model[0].weight.data[-1] *= 2
    model[4].weight.data[-1] += 1
    model[1].running_mean.data[-1] += 1


@after
def loaded_again(model):
    model.load_state_dict(network().state_dict())


@after
def weight_replaced(model):
    model[4].weight = nn.Parameter(torch.randn(5, 128))


@after
def bias_removed(model):
    model[0].bias = model[4].bias = None


@after
def stride_changed(model):
    model[0].stride, model[0].padding = (2, 2), (2, 2)


@after
def epsilon_changed(model):
    model[1].eps = 1.0


@after
def hooked(model):
    for layer in (model[0], model[4]):
        layer.register_forward_hook(lambda layer, x, y: y * 2)


@after
def set_to_training(model):
    model.train()


@case
def written_through_numpy():
    model = nn.Linear(128, 5).eval()
    weights = model.weight.detach().numpy()
    call = warmed(model, torch.randn(2, 128))
    weights *= 2
    return call


@case
def parametrised():
    model = nn.Linear(4, 4).eval()
    parametrize.register_parametrization(model, "weight", nn.Tanh().eval())
    return warmed(model, torch.randn(2, 4))


@case
def in_shared_memory():
    return warmed(network().share_memory(), image())


@case
def tied():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)).eval()
    model[1].weight = model[0].weight
    call = warmed(model, torch.randn(2, 4))
    model[0].weight.mul_(2)
    return call


@case
def doubles():
    return warmed(network().double(), image().double())


@case
def reflects():
    return warmed(nn.Conv2d(4, 8, 3, padding=1, padding_mode="reflect").eval(), image())


@case
def needs_gradients():
    model, x = network(), image().requires_grad_()
    warmed(model, x.detach())
    return torch.enable_grad()(lambda: torch.autograd.grad(model(x).sum(), x)[0])


@case
def saved():
    model, file = network(), io.BytesIO()
    warmed(model, image())
    torch.save(copy.deepcopy(model), file)
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=False).state_dict()
    return lambda: torch.cat([torch.tensor([*name.encode(), *tensor.stride(), *tensor.flatten()])
                              for name, tensor in state.items()])


@case
def operator_missing():
    torch.ops.mkldnn._reorder_linear_weight = None
    return warmed(nn.Linear(40, 40).eval(), torch.randn(2, 40))


results = {}
with torch.no_grad():
    for prepare in CASES:
        torch.manual_seed(0)
        values = prepare()()
        results[prepare.__name__] = {"values": values.flatten().tolist(),
                                     "strides": values.stride()}
print(json.dumps(results))
