"""Made-up benchmark CSVs, and how the tests of `aggregate` call it."""

import csv
import json

from harness import ROOT, batchsweep

EXAMPLE = ROOT / "examples" / "made-up-benchmark.csv"


def write_report(path, rows):
    """The columns are the union of the rows' keys."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def row(model, exporter="x", speedup=1.5, **columns):
    return {"model_name": model, "exporter": exporter, "speedup": speedup, **columns}


def aggregate(*args):
    return json.loads(batchsweep("aggregate", *args, "--format", "json").stdout)


def refusal(*args):
    done = batchsweep("aggregate", *args, status=2)
    assert done.stdout == ""
    return done.stderr


def by_key(groups):
    return {" ".join(map(str, group["key"].values())): group for group in groups}


def column(rows, name):
    return [one[name] for one in rows]
