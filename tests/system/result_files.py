"""Writes small result files with h5py, holding only the columns that a test cares about."""

import h5py
import numpy as np


def table(rows):
    """A structured array; a value that a row lacks is not known."""
    samples = {"id": "", **{key: value for row in rows for key, value in row.items()}}
    kinds = {str: (h5py.string_dtype(), ""), int: ("i8", 0), float: ("f8", np.nan)}
    columns = {key: kinds[type(value)] for key, value in samples.items()}
    return np.array(
        [tuple(row.get(key, blank) for key, (_, blank) in columns.items()) for row in rows],
        dtype=[(key, kind) for key, (kind, _) in columns.items()],
    )


def write(path, runs=(), devices=(), curves=(), points=(), samples=()):
    with h5py.File(path, "w") as file:
        file.attrs["format"] = "batchsweep"
        file.attrs["format_version"] = 1
        file["runs"] = table(runs)
        file["devices"] = table(devices)
        file["curves"] = table(curves)
        file["points"] = table(points)
        file["samples"] = np.array(samples, dtype="f8")
    return path


def point(curve, batch, outcome, margin):
    row = {"id": f"{curve['id']}-{batch}", "curve": curve["id"], "run": curve["run"]}
    if isinstance(outcome, str):
        return {**row, "batch": batch, "status": outcome, "message": f"it was {outcome}"}
    return {
        **row,
        "batch": batch,
        "status": "ok",
        "throughput": float(outcome),
        "mean_ms": 1000 * batch / outcome,
        "interval_low": outcome * (1 - margin),
        "interval_high": outcome * (1 + margin),
    }


def sweep(path, models, *, started=1.0, margin=0.001, status="complete", card="GPU-0", **device):
    """One run on one card. `models` gives each one's throughput, or its failure, by batch size."""
    run = path.stem
    place = {"run": run, "device_class": "card"}
    identity = {"backend": "b", "variant": '{"dtype":"fp16"}', "gpus": 1}
    curves = [
        {"id": f"{run}-{name}", "model": name, "planned": started, "status": status}
        | place
        | identity
        for name in models
    ]
    points = [
        point(curve, batch, outcome, margin) | {"device": card}
        for curve in curves
        for batch, outcome in models[curve["model"]].items()
    ]
    for index, row in enumerate(points):
        row.update(samples_offset=index, samples_count=1)
    return write(
        path,
        runs=[{"id": run, "started": started, "ended": started + 90, "outcome": "done"}],
        devices=[{"id": f"{run}/0", "device": card, "kind": "gpu", **place, **device}],
        curves=curves,
        points=points,
        samples=[row.get("mean_ms", 0) for row in points],
    )
