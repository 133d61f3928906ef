"""Find the project's file behind an import."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from leakcheck.project.bounds import Bounds, is_under
from leakcheck.project.overlay import Overlay

# A project's own `xgboost.py` or vendored `sklearn/` never stands in for these.
LIBRARIES = frozenset(
    """
    accelerate albumentations autogluon autokeras autosklearn catboost category_encoders click
    cloudpickle cudf cuml cv2 darts dask dill fastai feature_engine fire flaml flax gensim h2o h5py
    hydra hyperopt imblearn IPython jax joblib keras keras_tuner lazypredict lifelines lightgbm
    lightning marimo matplotlib mlflow mlxtend modin nltk numba numpy omegaconf optuna pandas PIL
    plotly pmdarima polars prophet pyarrow pycaret pydantic pyspark pytest pytorch_lightning ray
    requests scikeras scipy seaborn shap skimage sklearn skopt skorch sktime spacy sqlalchemy
    statsmodels streamlit tensorflow tensorflow_datasets theano timm torch torch_geometric
    torchaudio torchmetrics torchtext torchvision tpot tqdm transformers typer wandb xgboost yaml
    airflow dagster flytekit kedro metaflow prefect sagemaker yacs zenml
    argparse collections copy csv dataclasses datetime functools glob io itertools json logging math
    os pathlib pickle random re sys time typing warnings
    """.split()
)
# Libraries whose names projects also like for their own modules. Only a file that Python itself
# would find first takes their place.
SHADOWABLE = sys.stdlib_module_names | {"datasets", "evaluate"}


def importable_name(name: str) -> str:
    """An identifier for a file such as `01 prepare.ipynb`, by which a relative import finds it."""
    return re.sub(r"\W|^(?=\d)", "_", name)


class Modules:
    def __init__(
        self, bounds: Bounds, code_files: Callable[[], Sequence[Path]], overlay: Overlay
    ) -> None:
        self._overlay = overlay
        self._bounds = bounds
        self._code_files = code_files
        self._candidates: dict[tuple[str, Path, int], list[Path]] = {}
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        parts = dotted.split(".") if dotted else []
        if not level and (not parts or parts[0] in LIBRARIES):
            return None
        key = dotted, importer.parent, level
        if key not in self._candidates:
            self._candidates[key] = self._search(parts, importer, level)
        # A script named after the library that it imports does not mean itself.
        return next((path for path in self._candidates[key] if level or path != importer), None)

    def _search(self, parts: list[str], importer: Path, level: int) -> list[Path]:
        if level:
            bases = list(importer.parents)[level - 1 : level]
            found = [self._under(base, parts, (".py", ".ipynb")) for base in bases]
            return [path for path in found if path]
        found = [self._under(base, parts, (".py",)) for base in self._bases(parts[0], importer)]
        files = [path for path in found if path and path.suffix == ".py"]
        if files or parts[0] in SHADOWABLE:
            return files
        # As in Python, a namespace package comes last. A folder of data is none.
        return [path for path in found if path and path.parent in self._homes.get(path.name, ())]

    def _bases(self, name: str, importer: Path) -> Iterator[Path]:
        """The folders that may be on `sys.path`, nearest first."""
        if name in sys.stdlib_module_names:
            if "__init__.py" not in self._listing(importer.parent):
                yield importer.parent
            return
        above = self._bounds.folders_above(importer)
        for folder in above:
            yield folder
            if "src" in self._listing(folder):
                yield folder / "src"
        # Anywhere else takes `sys.path.append`, PYTHONPATH or an install: trust a unique match.
        homes = () if name in SHADOWABLE else self._homes.get(name, ())
        if not homes:
            return
        project = self._bounds.project_of(importer)
        homes = [home for home in homes if is_under(home, project)]
        homes = [home for home in homes if "__init__.py" not in self._listing(home)] or homes
        for folder in above:
            if under := [home for home in homes if is_under(home, folder)]:
                yield from under if len(under) == 1 else ()
                return

    def _under(self, folder: Path, parts: list[str], endings: tuple[str, ...]) -> Path | None:
        for part in parts[:-1]:
            if part not in self._listing(folder):
                return None
            folder /= self._listing(folder)[part]
        names = self._listing(folder)
        options = []
        if not parts or parts[-1] in names:
            package = folder / names[parts[-1]] if parts else folder
            options = [package / "__init__.py", package]
        if parts:
            files = (parts[-1] + ending for ending in endings)
            options[1:1] = [folder / names[file] for file in files if file in names]
        for path in options:
            is_there = self._overlay.is_file if path.suffix in endings else self._overlay.is_folder
            real = self._bounds.real(path)
            if self._bounds.holds(real) and is_there(path):
                return Path(real)
        return None

    def _listing(self, folder: Path) -> dict[str, str]:
        """A folder's names on disk, by the name that an import would use. Ignored ones count."""
        if folder not in self._listings:
            names = sorted(self._overlay.names_in(folder)) if self._bounds.may_read(folder) else []
            odd = (
                (stem, ending)
                for stem, ending in map(os.path.splitext, names)
                if not stem.isidentifier()
            )
            aliases = {importable_name(stem) + ending: stem + ending for stem, ending in odd}
            self._listings[folder] = aliases | {name: name for name in names}
        return self._listings[folder]

    @cached_property
    def _homes(self) -> dict[str, Collection[Path]]:
        """For each module or package name, the folders that hold it."""
        homes: dict[str, set[str]] = defaultdict(set)
        for path in map(str, self._code_files()):
            if path.endswith(".py"):
                folder, name = os.path.split(path[:-3])
                while name and folder not in homes[name]:
                    homes[name].add(folder)
                    folder, name = os.path.split(folder)
        paths = {folder: Path(folder) for folder in set().union(*homes.values())}
        return {name: [paths[folder] for folder in sorted(found)] for name, found in homes.items()}
