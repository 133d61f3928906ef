"""What a library or a call may do, told from its name alone."""

from __future__ import annotations

import re
from enum import IntEnum, auto
from functools import cache


class Deed(IntEnum):
    LEARNS = auto()  # it trains or predicts
    SCORES = auto()  # so its name says, though code of many kinds uses such names
    USES_ML_LIBRARY = auto()
    HANDLES_TABLES = auto()  # it works with tables or arrays
    MOVES_FILES = auto()  # it reads or writes data, or has another program do so
    MULTIPLIES = auto()  # it takes a matrix product, as a linear model that is written by hand does
    RUNS_BY_NAME = auto()  # it runs code that no import shows


LEARNING_LIBRARIES = frozenset(
    """
    PyEMD accelerate albumentations anthropic apex audiomentations autogluon autokeras autosklearn
    boruta catboost category_encoders cuml darts dask_ml datasets deepspeed evaluate fastai
    fbprophet feature_engine flaml flax flytekit h2o hopsworks hyperopt imblearn jax jiwer keras
    keras_tuner kerastuner lazypredict lightgbm lightning litellm metaflow mlflow mlforecast mlxtend
    neuralforecast nltk ogb ollama onnxmltools openai openml optuna patsy peft pmdarima prophet
    pycaret pyspark pytorch_forecasting pytorch_lightning pytorch_pretrained_bert
    pytorch_transformers pywt ray sacrebleu scikitplot segmentation_models_pytorch seqeval setfit
    sklearn sklearn_pandas skopt skrub sktime statsforecast statsmodels surprise ta tensorflow
    tensorflow_datasets tensorflow_hub tf_keras timm torch torch_geometric torchaudio torchmetrics
    torchtext torchvision tpot transformers trl umap utilsforecast vllm vmdpy xgboost zenml
    """.split()
)
NUMERIC_LIBRARIES = frozenset(
    "cudf cupy dask duckdb joblib modin numpy pandas polars pyarrow scipy".split()
)
_TABLE_LIBRARIES = NUMERIC_LIBRARIES | {"csv"}
_MOVING_LIBRARIES = frozenset("ctypes duckdb quandl runpy soundfile subprocess".split())
# A name with a bracket counts only where it is called.
_CALLS = {
    Deed.LEARNS: re.compile(
        r"((partial_)?fit(_\w+)?|train(_\w+)?|\w*Trainer|fine_?tune|learn|backward|cross_val\w+"
        r"|predict(_\w+)?|forecast|decision_function)\(|lstsq|polyfit"
    ),
    Deed.SCORES: re.compile(r"(score|evaluate)\("),
    Deed.HANDLES_TABLES: re.compile(r"np|pd|(read|to)_(csv|parquet)|load_dataset"),
    Deed.MOVES_FILES: re.compile(
        r"(open|(\w+_)?load|loads|dump|save|download|connect|sql|system|popen)\("
        r"|(read|scan|write|sink)_\w+|to_(csv|parquet|pickle|feather|json|excel|hdf|sql)|from_csv"
        r"|(from|to)file|memmap|(load|save|genfrom)txt|loadmat|(load|save)_npz|savez\w*|imread"
        r"|dcmread|ReadImage|VideoCapture|rdrecord|rdsamp|DataReader|get_data_yahoo|load_dataset"
        r"|create_engine|bigquery"
    ),
    Deed.MULTIPLIES: re.compile(r"@|(dot|matmul|polyval)\("),
    Deed.RUNS_BY_NAME: re.compile(r"(import_module|__import__|exec|run_path|run_module)\("),
}


def deeds_of_library(package: str) -> list[Deed]:
    if package in LEARNING_LIBRARIES:  # it may bring data of its own
        return list(Deed)
    kinds = {Deed.HANDLES_TABLES: _TABLE_LIBRARIES, Deed.MOVES_FILES: _MOVING_LIBRARIES}
    return [deed for deed, packages in kinds.items() if package in packages]


@cache
def deeds_of_name(name: str) -> list[Deed]:
    """Whichever library or object it is from."""
    return [deed for deed, pattern in _CALLS.items() if pattern.fullmatch(name)]
