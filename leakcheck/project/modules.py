"""Find the project's file behind an import."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from leakcheck.project.locator import Locator, resolved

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
    argparse collections copy csv dataclasses datetime functools glob io itertools json logging math
    os pathlib pickle random re sys time typing warnings
    """.split()  # noqa: SIM905
)
# Libraries whose names projects also like for their own modules. Only a file that Python itself
# would find first takes their place.
SHADOWABLE = sys.stdlib_module_names | {"datasets", "evaluate"}


class Modules:
    def __init__(self, locator: Locator, code_files: Callable[[], Sequence[Path]]) -> None:
        self._locator = locator
        self._code_files = code_files
        self._found: dict[tuple[str, Path, int], Path | None] = {}

    def find(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        key = dotted, importer, level
        if key not in self._found:
            self._found[key] = self._search(dotted.split(".") if dotted else [], importer, level)
        return self._found[key]

    def _search(self, parts: list[str], importer: Path, level: int) -> Path | None:
        if not all(part.isidentifier() for part in parts):
            return None
        if level:
            parents = importer.parents
            return self._under(parents[level - 1], parts) if level <= len(parents) else None
        if not parts or parts[0] in LIBRARIES or parts[0] not in self._homes:
            return None
        folder = None
        for base in self._bases(parts[0], importer):
            found = self._under(base, parts)
            if found and found != importer:
                if found.suffix == ".py":
                    return found
                folder = folder or found
        return None if parts[0] in SHADOWABLE else folder

    def _bases(self, name: str, importer: Path) -> Iterator[Path]:
        """The folders that may be on `sys.path` and hold `name`, nearest first."""
        homes = self._homes[name]
        above = list(self._locator.folders_above(importer))
        for folder in above:
            yield from (home for home in (folder, folder / "src") if home in homes)
            if name in sys.stdlib_module_names:
                return
        if name in SHADOWABLE:
            return
        # Elsewhere it takes `sys.path.append`, PYTHONPATH or an install: trust a unique match.
        for folder in above:
            if under := [home for home in homes if home.is_relative_to(folder)]:
                yield from under if len(under) == 1 else ()
                return

    def _under(self, base: Path, parts: list[str]) -> Path | None:
        stem = base.joinpath(*parts)
        for path in (stem / "__init__.py", *([Path(f"{stem}.py")] if parts else [])):
            if self._locator.may_read(path) and os.path.isfile(path):
                return resolved(path)
        return resolved(stem) if self._locator.may_read(stem) and os.path.isdir(stem) else None

    @cached_property
    def _homes(self) -> dict[str, set[Path]]:
        """For each module or package name, the folders that hold it."""
        homes = defaultdict(set)
        folders = set()
        for path in self._code_files():
            if path.suffix == ".py":
                folder = path.parent
                homes[path.stem].add(folder)
                while folder not in folders and folder.name:
                    folders.add(folder)
                    homes[folder.name].add(folder.parent)
                    folder = folder.parent
        return dict(homes)
