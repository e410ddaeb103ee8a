"""A double of a framework with a GPU, on numpy, for the Python probe's handling of GPUs.

Its clock moves only when the device works, by a fixed cost for each kind of work.
"""

import functools

import numpy as np
from batchsweep_probe.engine import Engine
from batchsweep_probe.gpu import Gpu

COST_MS = {"infer": 1, "to_device": 10, "to_host": 100, "write_scratch": 50, "record": 0.01}


class Event:
    def __init__(self, engine):
        self.engine = engine

    def record(self):
        self.engine.now_ms += COST_MS["record"]
        self.at = self.engine.now_ms + self.engine.queued_ms

    def elapsed_time(self, end):
        return end.at - self.at


class GpuDouble(Gpu):
    def __init__(self, flush_l2):
        self.flush_bytes, self.last_busy = int(flush_l2), -np.inf

    def write_scratch(self, size):
        self.engine.wait(self.engine.enqueue("write_scratch", None))


class GpuEngine(Engine):
    compiles = False

    def start(self):
        self.now_ms = self.queued_ms = 0
        self.done = []
        if self.gpu:
            self.gpu.engine = self

    def clock(self):
        return self.now_ms / 1e3

    def enqueue(self, work, result):
        self.done.append(work)
        self.queued_ms += COST_MS[work]
        return result

    def wait(self, outputs):
        self.now_ms, self.queued_ms = self.now_ms + self.queued_ms, 0

    def compile(self, batch):
        def model(*arguments, **named):
            return self.enqueue("infer", self.model(*arguments, **named))

        return functools.partial(batch.bind, model)

    def to_host(self, tensor):
        return self.enqueue("to_host", tensor)

    def to_device(self, tensor):
        return self.enqueue("to_device", tensor)

    def events(self):
        return (Event(self), Event(self)) if self.gpu else None

    def weight_types(self):
        return []

    def place(self, value, element_type):
        return value.astype(element_type)

    def gather(self, items, axis, order):
        return items.take(order(np.arange), axis)

    def trial(self, batch):
        return batch.bind(self.model, self.tensors(batch))()

    def flatten(self, tensor):
        return tensor.reshape(-1)
