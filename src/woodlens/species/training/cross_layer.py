"""Cui, Zhang and Han's cross-layer CNN, which classifies from both of its pooling layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.ml import Examples
from woodlens.ml.training import export_graph
from woodlens.species.features.texture import PIXELS_SIDE

_BATCH, _MOMENTUM = 32, 0.9
# The sizes of the two pooling layers: 6 maps of 14 x 14, and 12 of 5 x 5.
_FIRST, _SECOND = 6 * 14 * 14, 12 * 5 * 5


class CrossLayerNet(nn.Module):
    """From rows of standardised pixels to one logit a class."""

    def __init__(self, class_count: int, *, link: bool, dropout: bool) -> None:
        super().__init__()
        self.link = link
        self.first, self.second = nn.Conv2d(3, 6, 5), nn.Conv2d(6, 12, 5)
        self.dropout = nn.Dropout(0.5 if dropout else 0)
        self.output = nn.Linear(_SECOND + link * _FIRST, class_count)
        for layer in (self.first, self.second):
            # Glorot and Bengio's range for sigmoids.
            nn.init.xavier_uniform_(layer.weight, gain=4)

    def forward(self, rows: Tensor) -> Tensor:
        first = _pooled(self.first(rows.reshape(-1, PIXELS_SIDE, PIXELS_SIDE, 3).permute(0, 3, 1, 2)))
        second = _pooled(self.second(first))
        joined = torch.cat([first.flatten(1), second.flatten(1)], dim=1) if self.link else second.flatten(1)
        return self.output(self.dropout(joined))


def _pooled(maps: Tensor) -> Tensor:
    """Centred on zero. The next layer's bias could do the same, but gradient descent is slow to find it."""
    return functional.avg_pool2d(maps.sigmoid(), 2) - 0.5


def train_cross_layer(examples: Examples, *, link: bool, dropout: bool, epochs: int, rate: float) -> bytes:
    """Gradient descent on the squared error of logistic outputs. Returns an ONNX graph."""
    torch.manual_seed(examples.seed)
    inputs, targets = (
        torch.from_numpy(examples.rows),
        functional.one_hot(torch.from_numpy(examples.labels).long()).float(),
    )
    network = CrossLayerNet(targets.shape[1], link=link, dropout=dropout)
    optimiser = torch.optim.SGD(network.parameters(), rate, _MOMENTUM)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = rate * (1 - epoch / epochs)
        for batch in torch.randperm(len(inputs)).split(_BATCH):
            optimiser.zero_grad()
            ((network(inputs[batch]).sigmoid() - targets[batch]).square().sum() / (2 * _BATCH)).backward()
            optimiser.step()
    return export_graph(network, inputs[:1], free_axes=(0,))
