#!/usr/bin/env python3
"""Write one input of speed.py.

make_input.py NAME FOLDER SCALE CLONES
"""

import base64
import importlib
import json
import random
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import fetch
import make_project
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet
import score

SCRIPT = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

table = pd.read_{format}("{table}")
X = StandardScaler().fit_transform(table.drop(columns="label").select_dtypes("number"))
X_train, X_test, y_train, y_test = train_test_split(X, table["label"], random_state=0)
model = LogisticRegression().fit(X_train, y_train)
print(f1_score(y_test, model.predict(X_test), average="macro"))
"""
JOINED = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

labels = pd.read_{format}("labels.{format}")
events = pd.read_{format}("events.{format}")
usage = events.groupby("customer").agg(orders=("amount", "size"), spent=("amount", "sum"))
rows = labels.merge(usage, on="customer")
train, test = train_test_split(rows, random_state=0)
FEATURES = ["fee", "orders", "spent"]
model = LogisticRegression().fit(train[FEATURES], train["left"])
print(f1_score(test["left"], model.predict(test[FEATURES])))
"""
RNG = np.random.default_rng(0)


def script(folder: Path, table: str = "table.csv") -> None:
    (folder / "train.py").write_text(SCRIPT.format(format=table.split(".")[1], table=table))


def real_code(folder: Path, lines: int, clones: Path) -> None:
    """Whole public projects, without their tables, until they add up to `lines`."""
    for number, row in enumerate([*fetch.rows_of("projects.tsv"), *fetch.rows_of("ase2022.tsv")]):
        project = folder / str(number)
        try:
            score.export(clones, row, project)
        except score.Failed as error:
            sys.exit(f"{error}: run fetch.py, or give --clones")
        for path in [path for path in project.rglob("*") if path.is_file()]:
            if path.suffix == ".py":
                lines -= path.read_bytes().count(b"\n")
            elif path.suffix not in (".yaml", ".yml"):
                path.unlink()
        if lines <= 0:
            return
    sys.exit(f"the listed projects are {lines} lines short")


def repository(folder: Path, files: int) -> None:
    """Modules of the standard library of 1 to 12 kB, and one training script in every fifty."""
    library = Path(sysconfig.get_path("stdlib"))
    modules = [
        path
        for path in sorted(library.rglob("*.py"))
        if {"site-packages", "test", "lib2to3"}.isdisjoint(path.relative_to(library).parts)
        and 1000 < path.stat().st_size < 12_000
    ]
    for number in range(files - 1):
        package = folder / f"team_{number // 500}" / f"package_{number // 25}"
        package.mkdir(parents=True, exist_ok=True)
        if number % 50:
            shutil.copyfile(modules[number % len(modules)], package / f"module_{number}.py")
        else:
            script(package, f"table_{number}.csv")
    script(folder)
    ignored = [
        *(f"*.ending{n}" for n in range(60)),
        *(f"folder{n}/" for n in range(60)),
        "*.py[co]",
    ]
    (folder / ".gitignore").write_text("\n".join(ignored))


def numbers(rows: int, columns: int, classes: int = 2) -> pa.Table:
    values = RNG.normal(size=(columns, rows)).round(3)
    ranks = (values[0] + RNG.normal(size=rows)).argsort().argsort()
    table = {f"x{number}": column for number, column in enumerate(values)}
    return pa.table(table | {"label": ranks * classes // rows})


def csv_project(folder: Path, table: pa.Table) -> None:
    pyarrow.csv.write_csv(table, folder / "table.csv")
    script(folder)


def long_text(folder: Path, rows: int) -> None:
    words = [f"word{number}" for number in range(5000)]
    choose = random.Random(0).choices
    texts = pa.array(" ".join(choose(words, k=1000)) for _ in range(rows))
    csv_project(folder, numbers(rows, 5).append_column("text", texts))


def partitions(folder: Path, count: int) -> None:
    table = numbers(count * 500, 20).append_column("day", pa.array(np.arange(count).repeat(500)))
    pyarrow.dataset.write_dataset(
        table, folder / "table.parquet", format="parquet", partitioning=["day"],
        partitioning_flavor="hive", max_partitions=count,
    )  # fmt: skip
    script(folder, "table.parquet")


def partitioned_customers(folder: Path, rows: int) -> None:
    """make_project.py's project in 100 files a table, made one pair at a time."""
    share = rows // 100
    for number in range(100):
        tables = make_project.train_and_test(share, 1 + 2 * share * number, RNG)
        for name, table in zip(("train", "test"), tables, strict=True):
            (folder / f"{name}.parquet").mkdir(exist_ok=True)
            pyarrow.parquet.write_table(table, folder / f"{name}.parquet/part-{number:03}.parquet")
    (folder / "train.py").write_text(make_project.SCRIPT.format(format="parquet"))


def notebook(folder: Path, size: int) -> None:
    """Half of it is pictures, and half is a training log."""
    picture = base64.b64encode(RNG.bytes(size * 3 // 8 // 100)).decode()
    log = [f"step {n:7}: loss 0.{n:07}\n" for n in range(size // 2 // 100 // 38)]
    outputs = [
        {"output_type": "display_data", "metadata": {}, "data": {"image/png": picture}},
        {"output_type": "stream", "name": "stdout", "text": log},
    ]
    sources = [SCRIPT.format(format="csv", table="table.csv"), *["%time table.hist()"] * 99]
    cells = [
        {"cell_type": "code", "execution_count": count, "source": source, "outputs": outputs}
        for count, source in enumerate(sources, 1)
    ]
    text = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)
    (folder / "train.ipynb").write_text(text)


def predictions(folder: Path, rows: int) -> None:
    scores = RNG.random(rows).round(6)
    truth = RNG.random(rows) < scores
    table = {"y_true": truth.astype("int8"), "y_pred": (scores > 0.5).astype("int8")}
    pyarrow.csv.write_csv(pa.table(table | {"y_score": scores}), folder / "predictions.csv")


def class_predictions(folder: Path, classes: int, rows: int) -> None:
    truth, guesses = RNG.integers(0, classes, (2, rows))
    table = {"y_true": truth, "y_pred": np.where(RNG.random(rows) < 0.7, truth, guesses)}
    pyarrow.csv.write_csv(pa.table(table), folder / "predictions.csv")


def findings(folder: Path, count: int) -> None:
    for number in range(count):
        text = SCRIPT.format(format="csv", table=f"table_{number}.csv")
        (folder / f"train_{number}.py").write_text(text)


def joined(folder: Path, rows: int, form: str) -> None:
    """Ten events for each label, of which a tenth come after its snapshot."""
    snapshot = np.datetime64("2025-06-01")
    labels = {
        "customer": RNG.permutation(rows),
        "snapshot": np.full(rows, snapshot),
        "fee": RNG.gamma(5, 8, rows).round(2),
        "left": (RNG.random(rows) < 0.3).astype("int8"),
    }
    events = {
        "customer": RNG.integers(0, rows, 10 * rows),
        "day": snapshot + RNG.integers(-360, 40, 10 * rows),
        "channel": pa.array(["web", "shop", "phone"]).take(RNG.integers(0, 3, 10 * rows)),
        "amount": RNG.gamma(3, 9, 10 * rows).round(2),
    }
    write = pyarrow.csv.write_csv if form == "csv" else pyarrow.parquet.write_table
    for name, columns in {"labels": labels, "events": events}.items():
        write(pa.table(columns), folder / f"{name}.{form}")
    (folder / "train.py").write_text(JOINED.format(format=form))


def package(folder: Path, count: int) -> None:
    """Modules that import their package, which imports them all."""
    (folder / "kit").mkdir()
    names = [f"part_{number}" for number in range(count)]
    (folder / "kit/__init__.py").write_text("".join(f"from kit import {n}\n" for n in names))
    for name in names:
        text = "import numpy as np\nimport kit\n\ndef double(x):\n    return np.multiply(x, 2)\n"
        (folder / f"kit/{name}.py").write_text(text)
    (folder / "train.py").write_text("import kit\n" + SCRIPT.format(format="csv", table="t.csv"))


def installed(folder: Path, name: str, scale: float) -> None:
    """A package's Python files. Under `src`, they cannot stand in for the package itself."""
    home = Path(importlib.import_module(name).__path__[0])
    paths = sorted(home.rglob("*.py"))
    for path in paths[: max(1, round(len(paths) * scale))]:
        copy = folder / "src" / name / path.relative_to(home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def main(name: str, target: str, scale: str, clones: str) -> None:
    folder = Path(target)
    folder.mkdir(parents=True)

    def size(full: int, least: int = 10) -> int:
        return max(least, round(full * float(scale)))

    makers: dict[str, Callable[[], None]] = {
        "script": lambda: script(folder),
        "code": lambda: real_code(folder, size(20_000), Path(clones)),
        "repository": lambda: repository(folder, size(5000)),
        "1k-modules": lambda: package(folder, size(1000)),
        "10k-modules": lambda: package(folder, size(10_000)),
        "1m-csv": lambda: make_project.main(target, str(size(10**6, 1000))),
        "10m-csv": lambda: make_project.main(target, str(size(10**7, 1000))),
        "1m-parquet": lambda: make_project.main(target, str(size(10**6, 1000)), "parquet"),
        "10m-parquet": lambda: make_project.main(target, str(size(10**7, 1000)), "parquet"),
        "100m-parquet": lambda: partitioned_customers(folder, size(10**8, 10_000)),
        "join-csv": lambda: joined(folder, size(10**6, 1000), "csv"),
        "join-parquet": lambda: joined(folder, size(10**6, 1000), "parquet"),
        "wide": lambda: csv_project(folder, numbers(2000, size(5000))),
        "long-text": lambda: long_text(folder, size(20_000, 200)),
        "longer-text": lambda: long_text(folder, size(43_000, 200)),
        "classes": lambda: csv_project(folder, numbers(size(1000) * 200, 20, size(1000))),
        "partitions": lambda: partitions(folder, size(1000)),
        "notebook": lambda: notebook(folder, size(50_000_000)),
        "predictions": lambda: predictions(folder, size(10**7, 1000)),
        "1k-classes": lambda: class_predictions(folder, size(1000), size(500_000, 1000)),
        "10k-classes": lambda: class_predictions(folder, size(10_000), size(500_000, 1000)),
        "findings": lambda: findings(folder, size(2000)),
    }
    if name.startswith("package-"):
        installed(folder, name.removeprefix("package-"), float(scale))
    else:
        makers[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
