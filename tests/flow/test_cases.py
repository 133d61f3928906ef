"""Small programs in `cases/*.txt`, whose `# expect:` comments mark every finding.

`## name` starts a case, and `-- path` starts another of its files. The first is `train.py`.
Every script gets the imports below. A case must have a model that is followed to its score, so
that a quiet one proves something, unless it says `# not followed`.
"""

import re
from pathlib import Path

import pytest

from leakcheck.engine import intake
from leakcheck.flow.packing import packed, unpacked

IMPORTS = """\
import csv, json, os, pickle, random, statistics, sys
import joblib, numpy as np, pandas as pd, yaml
from imblearn.over_sampling import SMOTE
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, mean_absolute_error as mae
from sklearn.model_selection import *
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import LabelEncoder, StandardScaler
from sklearn.utils import resample, shuffle
"""


def cases():
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        _, *sections = re.split(r"^## (.+)\n", file.read_text("utf-8"), flags=re.M)
        for name, body in zip(sections[::2], sections[1::2], strict=True):
            parts = ["train.py", *re.split(r"^-- (\S+)\n", body, flags=re.M)]
            files = {
                path: IMPORTS + text if path.endswith(".py") else text
                for path, text in zip(parts[::2], parts[1::2], strict=True)
                if text.strip()
            }
            yield pytest.param(files, id=f"{file.stem}: {name}")


@pytest.mark.parametrize("files", list(cases()))
def test_case(expect, files, monkeypatch):
    traced = intake.traced  # each case also shows that its facts are plain data
    monkeypatch.setattr(intake, "traced", lambda job: unpacked(packed(traced(job))))
    result = expect(files)
    followed = [model.followed for model in result.models]
    assert followed
    assert all(followed) != any("# not followed" in text for text in files.values())
