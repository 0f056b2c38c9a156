"""Random weights under which activations neither vanish nor saturate.

With default initialisation the output of a deep network hardly depends on its early layers, so
agreement would say nothing of them. Zero biases would also let the exporter simplify the graph.
"""

import torch
from torch import Tensor, nn

WEIGHTED = (nn.Conv1d, nn.Conv2d, nn.ConvTranspose1d, nn.Linear)
NORMS = (nn.BatchNorm2d, nn.InstanceNorm2d, nn.GroupNorm, nn.LayerNorm)
DEVIATION = 0.5  # of every weighted layer's output; low enough for a final tanh


def _rescale(layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    factor = DEVIATION / output.std()
    for parameter in layer.parameters():
        parameter.mul_(factor)
    return output * factor


def _set_statistics(norm: nn.Module, inputs: tuple[Tensor]) -> None:
    """Blends each channel's with the whole tensor's, since a channel may hold a single value."""
    (features,) = inputs
    variance, mean = torch.var_mean(features, (0, 2, 3), correction=0)
    norm.running_mean.copy_(torch.lerp(mean, features.mean(), 0.5))
    norm.running_var.copy_(torch.lerp(variance, features.var(), 0.5))


def randomise(network: nn.Module, sample: Tensor) -> nn.Module:
    """Sets each layer's scale and each batch norm's statistics in one pass over the sample."""
    hooks = []
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, WEIGHTED):
                layer.reset_parameters()
                hooks.append(layer.register_forward_hook(_rescale))
            elif isinstance(layer, NORMS):
                layer.weight.uniform_(0.5, 1.0)
                layer.bias.normal_(0.3, 0.2)
                if isinstance(layer, nn.BatchNorm2d):
                    hooks.append(layer.register_forward_pre_hook(_set_statistics))
            elif isinstance(layer, nn.PReLU):
                layer.weight.uniform_(0.05, 0.4)
        network.eval()(sample)
    for hook in hooks:
        hook.remove()
    return network
