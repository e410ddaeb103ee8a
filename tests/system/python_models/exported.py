"""PyTorch models that are exported to ONNX, or trained."""

import os
import sys
import time

import torch
from torch import nn


def note_export(name):
    is_export = "--convert" in sys.argv
    if is_export:
        with open("exports", "a") as file:
            print(name, file=file)
    return is_export


class Ranker(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(100, 32)
        self.layers = nn.Sequential(nn.Linear(48, 64), nn.ReLU(), nn.Linear(64, 10))

    def forward(self, ids, features):
        return self.layers(torch.cat([self.words(ids).mean(1), features], 1))


def ranker():
    note_export("ranker")
    return Ranker(), (torch.randint(100, (2, 12)), torch.rand(2, 16))


def ranker_by_keywords():
    model, (ids, features) = ranker()
    return model, {"features": features, "ids": ids}


def recurrent():
    """Its batch is on axis 1, a mask has none, and it returns a number too."""
    lstm = nn.LSTM(8, 16)

    def model(x, mask):
        states, (last, _) = lstm(x)
        return {"layers": 1, "states": states * mask, "last": last}

    return model, {"x": torch.rand(5, 2, 8), "mask": torch.rand(16)}


def one_exporter_is_wrong():
    """As with ResNet-18, whose batch normalisation onnxscript 0.5.6 folds wrongly."""
    layer = nn.Conv2d(4, 4, 3)
    return lambda x: -layer(x) if torch.compiler.is_exporting() else layer(x), torch.rand(
        5, 4, 9, 9
    )


def two_towers():
    layer = nn.Linear(16, 8)
    return lambda query, document: layer(query) * layer(document), {
        "document": torch.rand(2, 16),
        "query": torch.rand(2, 16),
    }


def in_chunks():
    layer = nn.Linear(8, 8)
    return lambda x: torch.cat([layer(chunk) for chunk in x.split(2)]), torch.rand(2, 8)


def differs_when_exported():
    layer, sign = nn.Linear(8, 8), -1 if note_export("differs") else 1
    return lambda x: sign * layer(x), torch.rand(2, 8)


def unexportable():
    note_export("unexportable")
    return lambda x: torch.linalg.eigvalsh(x + x.transpose(1, 2)), torch.rand(2, 4, 4)


def slow_to_export():
    if note_export("slow") and os.path.exists("hang"):
        time.sleep(600)
    return nn.Linear(8, 8), torch.rand(2, 8)


class Watched(nn.Module):
    """Each item keeps 16 MiB for the backward pass, and the passes are noted."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4))
        self.frozen = nn.BatchNorm1d(4).eval()
        self.weight.register_hook(lambda _: self.note("backward"))

    def note(self, event):
        with open("passes", "a") as file:
            print(event, self.training, self.frozen.training, self.weight.grad is None, file=file)

    def forward(self, x):
        wide = (self.frozen(x) * self.weight)[..., None].expand(-1, -1, 1 << 18)
        for _ in range(4):
            wide = wide.tanh()
        return wide.mean(2)


def watched():
    return Watched(), torch.rand(5, 4)


def without_weights():
    return torch.tanh, torch.rand(2, 8)
