"""The row algebra agrees with the rows that pandas and scikit-learn really choose.

Each program is both traced and run. FUZZ_ROUNDS makes more of them.
"""

import itertools
import os
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from leakcheck.facts import algebra
from leakcheck.facts.algebra import Relation
from leakcheck.facts.rows import Side, Span
from leakcheck.flow.program import trace_groups
from leakcheck.flow.traced_groups import whole_facts
from leakcheck.project.workspace import Workspace

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
ROWS = 3000
FEW = 150  # smaller sets can miss each other by chance
SLACK = 3  # rounding is ignored
IMPORTS = """\
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupShuffleSplit, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.model_selection import train_test_split
from sklearn.utils import shuffle
"""
# `t` and `u` are earlier tables, `v` and `w` new ones; `p` and `q` are shares, `k` and `m` counts.
STEPS = [
    "{v}, {w} = train_test_split({t}, test_size={p}, random_state={seed})",
    "{v}, {w} = train_test_split({t}, test_size={p})",
    "{v}, {w} = train_test_split({t}, test_size={p}, shuffle=False)",
    "for i, j in KFold(3).split({t}): {v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "for i, j in KFold(3, shuffle=True).split({t}): {v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "n = int(len({t}) * {p}); {v}, {w} = {t}[:n], {t}[n:]",
    "n = int(len({t}) * {p}); {v}, {w} = {t}[:-n], {t}[-n:]",
    "{v} = {t}[int(len({t}) * {p}) : int(len({t}) * {q})]",
    "{v}, {w} = {t}[: len({u})], {t}[len({u}) :]",
    "{v}, {w} = {t}[:{k}], {t}[{m}:]",
    "{v}, {w} = {t}.head({k}), {t}.tail({m})",
    "{v} = {t}[{k}:{m}]",
    "{v}, {w} = {t}[::2], {t}[1::2]",
    "{v}, {w} = {t}[{t}.size_ < {p}], {t}[{t}.size_ >= {q}]",
    "{v}, {w} = {t}[{t}.age > {p}], {t}[~({t}.age > {p})]",
    "{v}, {w} = {t}[{t}.site == {site}], {t}[{t}.site != {site}]",
    "{v}, {w} = {t}[{t}.year <= {year}], {t}[{t}.year == {year}]",
    "{v}, {w} = {t}[~({t}.year >= {year})], {t}[{t}.year == {year}]",
    "{v} = {t}[({t}.age > {p}) & ({t}.size_ < {q})]",
    "mask = ({t}.age > {p}) | ({t}.site == {site}); {v}, {w} = {t}[mask], {t}[~mask]",
    "mask = np.random.rand(len({t})) < {p}; {v}, {w} = {t}[mask], {t}[~mask]",
    "{v} = {t}.sample(frac={p}, random_state={seed}); {w} = {t}.drop({v}.index)",
    "{v} = {t}.drop({u}.index, errors='ignore')",
    "{v} = {t}[~{t}.index.isin({u}.index)]",
    "{v} = {t}.sample(frac=1, random_state={seed})",
    "{v} = {t}.sort_values('age')",
    "{v} = pd.concat([{t}, {u}])",
    "{v} = pd.concat([{t}, {u}]); {w} = {v}[len({t}) :]",
    "i = np.random.permutation(len({t})); n = int(len({t}) * {p}); "
    "{v}, {w} = {t}.iloc[i[:n]], {t}.iloc[i[n:]]",
    "i = np.arange(len({t})); np.random.shuffle(i); "
    "{v}, {w} = {t}.iloc[i[:{k}]], {t}.iloc[i[{m}:]]",
    "i = np.random.choice(len({t}), {k}, replace=False); {v} = {t}.iloc[i]; "
    "{w} = {t}.iloc[np.setdiff1d(np.arange(len({t})), i)]",
    "i, j = train_test_split(np.arange(len({t})), test_size={p}, random_state={seed}); "
    "{v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "i, j = train_test_split({t}.index, test_size={p}); {v}, {w} = {t}.loc[i], {t}.loc[j]",
    "i, j = train_test_split({t}.unit.unique(), test_size={p}); "
    "{v}, {w} = {t}[{t}.unit.isin(i)], {t}[{t}.unit.isin(j)]",
    "i, j = next(ShuffleSplit(test_size={p}, random_state={seed}).split({t})); "
    "{v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "i, j = next(GroupShuffleSplit(test_size={p}).split({t}, groups={t}.unit)); "
    "{v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "for i, j in TimeSeriesSplit(2).split({t}): {v}, {w} = {t}.iloc[i], {t}.iloc[j]",
    "{v}, {w} = {t}[{t}.site.isin(['a', 'b'])], {t}[{t}.site.isin([{site}, 'c'])]",
    "{v}, {w} = {t}.query('age < {p}'), {t}.query('age >= {q} and size_ < {p}')",
    "{v}, {w} = {t}[{t}.age.between(0.2, {p})], {t}[~{t}.age.between(0.2, {q})]",
    "{v}, {w} = {t}[{t}.age < {t}.age.median()], {t}[{t}.age >= {u}.age.median()]",
    "{v}, {w} = {t}[{t}.age < {t}.size_], {t}[{t}.age >= {t}.size_]",
    "{v}, {w} = {t}[{t}.id % 4 == 0], {t}[{t}.id % 4 != {seed}]",
    "{v} = {t}.assign(age=1 - {t}.age)",
    "{v} = {t}.copy(); {v}['age'] = np.random.rand(len({t}))",
    "{v} = {t}.sample({k})",
    "{v} = {t}.groupby('site').sample(frac={p})",
    "{v} = {t}.nlargest({k}, 'age')",
    "{v} = {t}.sort_values('age', ascending=False)",
    "{v} = {t}.sort_index()",
    "{v} = {t}[~{t}.id.isin({u}.id)]",
    "{v} = {t}[{t}.id.isin({u}.id)]",
    "{v} = {t}.loc[{t}.index.difference({u}.index)]",
    "{v} = {t}.drop({t}[{t}.age > {p}].index)",
    "{v} = {t}.drop({t}.index[:{k}])",
    "{v} = {t}[-{k}:-{m}]",
    "{v} = shuffle({t}, random_state={seed})",
]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {"size_": rng.random(ROWS), "age": rng.random(ROWS), "y": rng.random(ROWS)}
    columns |= {"site": rng.choice(list("abc"), ROWS), "year": rng.integers(2020, 2024, ROWS)}
    return pd.DataFrame(columns | {"id": range(ROWS), "unit": rng.integers(0, ROWS // 3, ROWS)})


def program(rng, table):
    """Steps that run, and the row numbers of each table that they make."""
    np.random.seed(rng.randrange(2**32))
    scope, lines, names, usable = {"t0": table}, [], ["t0"], ["t0"]
    exec(IMPORTS, scope)
    while len(lines) < 5:
        new = {"v": f"t{len(names)}", "w": f"t{len(names) + 1}"}
        step = rng.choice(STEPS)
        old = {name: rng.choice(usable) for name in "tu"}
        counts = [count for count in (100, 300, 600, 1200) if count < len(scope[old["t"]])]
        line = step.format(
            **new,
            **old,
            **{name: rng.choice([0.25, 0.5, 0.75]) for name in "pq"},
            **{name: rng.choice(counts) for name in "km"},
            year=rng.choice([2021, 2022]),
            seed=rng.randrange(2),
            site=repr(rng.choice("ab")),
        )
        exec(line, scope)
        made = [name for key, name in new.items() if f"{{{key}}}" in step]
        # The algebra takes no table to be empty, and leaves repeated rows to the data checks.
        if all(len(scope[name]) >= FEW and scope[name].id.is_unique for name in made):
            lines.append(line)
            # Sides that are joined again take their parent's order, so they are not cut again.
            if "concat" not in line or all(len(scope[made[0]]) != len(scope[n]) for n in names):
                usable += made
            names += made
    return lines, {name: set(scope[name].id.tolist()) for name in names}


def traced(lines, names, folder):
    fits = [f"Ridge().fit({name}[['age']], {name}.y)" for name in names]
    script = folder / "train.py"
    script.write_text("\n".join([IMPORTS, "t0 = pd.read_csv('t.csv')", *lines, *fits]))
    facts = whole_facts(trace_groups([script], Workspace(folder), lambda *_: None), [script])
    assert not facts.skipped
    return dict(zip(names, (model.rows for model in facts.models), strict=True))


def starts_early(first, second):
    """Whether one slice starts a fixed number of rows early, as if to fill a window."""
    pairs = itertools.product(first.events(Span), second.events(Span))
    bounds = [(x.start, y.stop) for a, b in pairs for x, y in ((a, b), (b, a)) if a != b]
    gaps = [start.minus(stop) for start, stop in bounds if start and stop and stop.terms]
    return any(not gap.terms and gap.constant < 0 for gap in gaps)


def claims(first, second, real_first, real_second):
    """What the algebra says of two row sets, and whether that is so."""
    relation = algebra.relation(first, second)
    shared = len(real_first & real_second)
    splits = [side.split for rows in (first, second) for side in rows.events(Side)]
    if relation is Relation.DISJOINT and not starts_early(first, second):
        yield "disjoint", shared <= SLACK
    # A fold stands for every fold, while the run kept only the last.
    elif relation is Relation.OVERLAPPING and all(s.random or not s.folds for s in splits):
        yield "overlapping", shared > 0
    if algebra.covers(first, second):
        yield "covers", len(real_second) - shared <= SLACK


def test_no_claim_is_wrong(table, tmp_path):
    made = Counter()
    for seed in range(ROUNDS):
        lines, real = program(random.Random(seed), table)
        rows = traced(lines, real, tmp_path)
        for a, b in itertools.permutations(real, 2):
            assert algebra.relation(rows[a], rows[b]) is algebra.relation(rows[b], rows[a])
            for claim, holds in claims(rows[a], rows[b], real[a], real[b]):
                assert holds, "\n".join([f"{claim}: {a}, {b}", *lines])
                made[claim] += 1
    assert all(made[claim] > 5 * ROUNDS for claim in ("disjoint", "overlapping", "covers"))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("t0[t0.day < '2022-01-01']", "t0[t0.day >= '2021-06-01']", Relation.OVERLAPPING),
        ("t0[t0.day < '2020-9-1']", "t0[t0.day >= '2020-10-1']", Relation.DISJOINT),
        ("t0[t0.day < '2020-01-01']", "t0[t0.day > '2019-12-31']", Relation.UNKNOWN),
        ("t0[t0.day < '1/2/2020']", "t0[t0.day > '2/1/2020']", Relation.UNKNOWN),
        ("t0[t0.year < 2020]", "t0[t0.year > 2019]", Relation.UNKNOWN),
        ("t0[t0.year < 2020]", "t0[t0.year == 2020]", Relation.DISJOINT),
        ("t0[t0.year <= 2020]", "t0[t0.year == 2020]", Relation.OVERLAPPING),
        ("t0[t0.year < 2020]", "t0[t0.year == 2018]", Relation.OVERLAPPING),
        ("t0[-600:-100]", "t0[-600:-100]", Relation.OVERLAPPING),
        ("t0[-600:-100]", "t0[-400:]", Relation.OVERLAPPING),
        ("t0[:-100]", "t0[-400:-200]", Relation.OVERLAPPING),
        ("t0.sample(frac=0.8)", "unknown_code.rest_of(t0)", Relation.UNKNOWN),
        ("(X := t0[k:])[: len(X) // 2]", "X[len(X) // 2 + len(X) // 4 :]", Relation.DISJOINT),
        # These share a few rows, and are taken as they are meant.
        ("t0[t0.day <= '2020-01-01']", "t0[t0.day >= '2020-01-01']", Relation.DISJOINT),
        ("t0[: len(t0) // 2]", "t0[len(t0) // 2 - 60 :]", Relation.DISJOINT),
        ("t0[: len(t0) // 2 + 1]", "t0[len(t0) // 2 :]", Relation.DISJOINT),
    ],
)
def test_bounds(first, second, expected, tmp_path):
    rows = traced([f"a, b = {first}, {second}"], "ab", tmp_path)
    assert algebra.relation(rows["a"], rows["b"]) is expected
