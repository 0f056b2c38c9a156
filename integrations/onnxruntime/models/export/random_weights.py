"""Random weights under which activations neither vanish nor saturate.

With default initialisation the output of a deep network hardly depends on its early layers, so
agreement would say nothing of them. Zero biases would also let the exporter simplify the graph.
"""

import torch
from torch import Tensor, nn

WEIGHTED = (nn.Conv1d, nn.Conv2d, nn.ConvTranspose1d, nn.Linear)
NORMS = (nn.BatchNorm2d, nn.InstanceNorm2d)
DEVIATION = 0.5  # of every weighted layer's output; low enough for a final tanh


def _rescale(layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    factor = DEVIATION / output.std()
    for parameter in layer.parameters():
        parameter.mul_(factor)
    return output * factor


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
                layer.momentum = 1.0
        network.train()(sample)
    for hook in hooks:
        hook.remove()
    return network.eval()
