"""Rows keep their identity, however the code between the library calls moves them."""

import numpy as np
import pandas as pd
import polars
import pytest
from scipy import sparse

from leakcheck.core.places import Place
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.call_sites import CallSite
from leakcheck.observer.sightings import Album


@pytest.mark.parametrize("seed", range(5))
def test_hashes_do_not_depend_on_the_container(seed):
    random = np.random.default_rng(seed)
    values = random.choice([0, -0.0, 1, 2.5, np.nan, -1e3], (30, 4))
    frame = pd.DataFrame(values, columns=list("abcd"))
    containers = (
        frame,
        frame.astype("category"),
        frame.astype("Float64"),
        values.astype(np.float32),
        values.astype(object),
        values.reshape(30, 2, 2),
        values.tolist(),
        sparse.coo_matrix(values),
        polars.from_pandas(frame),
    )
    usual = Album().take(values)
    for taken in (Album().take(each) for each in containers):
        assert taken.digest == usual.digest
        assert np.array_equal(taken.column_hashes, usual.column_hashes)


@pytest.mark.parametrize("seed", range(40))
def test_two_rows_have_one_number_only_if_they_are_one_row(seed, tmp_path):
    """The index is the truth. A few rows have copies, whose numbers may be left open."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(200, 4))
    values[random.integers(200, size=8)] = values[0]
    album, ancestry, site = Album(), Ancestry(), CallSite(Place(tmp_path))
    tables, pairs = [pd.DataFrame(values, columns=list("abcd"))], set()
    for _ in range(8):
        taken = album.take(tables[-1] if random.random() < 0.5 else tables[-1].values)
        ancestry.meet(taken, site)
        pairs |= set(zip(ancestry[taken].ids, tables[-1].index, strict=True))
        table = tables[random.integers(len(tables))]
        moves = (
            table.sample(frac=0.8, random_state=seed),
            table[len(table) // 4 :],
            table.assign(a=table["a"] * 2),
            table.iloc[:, ::-1],
        )
        tables.append(moves[random.integers(len(moves))])
    sure = [pair for pair in pairs if pair[0] > 0]
    assert len(sure) == len(dict(sure)) == 200
