"""The script runs as under Python, and the report joins what the code and the run show."""

import json
import pickle
import runpy
import signal
import subprocess
import sys
import textwrap

import pytest

import leakcheck

RUN = ("-m", "leakcheck", "run", "--output", "out.txt", "--quiet")
LEAKY = """
    X = StandardScaler().fit_transform(orders.drop(columns="late"))
    a, b, ya, yb = train_test_split(X, y, random_state=0)
    model = LogisticRegression().fit(a, ya)
    print(f1_score(yb, model.predict(b)))
"""


def report(project):
    return json.loads((project.root / "leakcheck-report/report.json").read_text())


def alarms(project):
    return {f["rule"]: f for f in report(project)["findings"] if f["severity"] != "note"}


def test_the_script_cannot_tell(project, python):
    project.write(
        {
            "src/helper.py": "",
            "src/train.py": """
        import gc, sys
        print(sys.argv, sys.path[0], __name__, __file__, gc.get_threshold(), sys.stdout.errors)
        print({"numpy", "pandas", "sklearn"} & set(sys.modules))
        import hashlib, os, pickle, random, traceback, warnings
        import helper
        import numpy as np
        from sklearn.base import BaseEstimator
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.metrics import f1_score, get_scorer
        from sklearn.model_selection import ShuffleSplit, cross_val_score, train_test_split
        from sklearn.preprocessing import StandardScaler

        class Noisy(BaseEstimator):
            def fit(self, X, y):
                warnings.warn("at the caller's line", stacklevel=2)
            predict = fit

        random.seed(0), np.random.seed(0)
        X, y = np.random.rand(90, 3), np.random.rand(90) > 0.5
        a, b, ya, yb = train_test_split(StandardScaler().fit_transform(X), y)
        Noisy().fit(a, ya)
        model = RandomForestClassifier(3).fit(a, ya)
        print(f1_score(yb, model.predict(b)), cross_val_score(model, a, ya, cv=ShuffleSplit(2)))
        print(hashlib.md5(pickle.dumps([get_scorer("f1"), f1_score, model.get_params()])).digest())
        print(random.random(), np.random.rand())
        try:
            model.predict(b[:, :1])
        except ValueError:
            traceback.print_exc()
        os.chdir("src")
        f1_score(yb, ya)
    """,
        }
    )
    arguments = ("src/train.py", "--help", "-m", "--output", "x")
    plain, observed = python(*arguments), python(*RUN, *arguments)
    assert observed.stdout == plain.stdout
    own, _, ours = observed.stderr.partition("error: src/train.py: the run failed")
    assert own == plain.stderr and "at the caller's line" in own and ours
    assert observed.returncode == 2 and "fit-before-split" in alarms(project)


def test_one_cause_is_one_finding_and_only_the_reports_are_written(script, python):
    project = script(LEAKY)
    before = set(project.root.iterdir())
    assert python(*RUN, "train.py").returncode == 1
    written = {path.name for path in set(project.root.iterdir()) - before}
    assert written == {"leakcheck-report", "out.txt"}
    rules = [f["rule"] for f in report(project)["findings"] if f["severity"] != "note"]
    assert rules == ["fit-before-split", "leaky-column"]
    scaler, leak = alarms(project).values()
    assert "StandardScaler" in scaler["source"] and "LogisticRegression" in leak["source"]
    assert leak["columns"] == ["refund"] and leak["impact"]["corrected"] < 0.7
    assert report(project)["skipped"] == [] and report(project)["summary"]["followed"] == 1


def test_code_behind_exec_on_a_thread_that_outlives_the_script(script, python):
    project = script(f"""
        import threading, time
        started = threading.Event()
        def train():
            started.set(), time.sleep(0.2)
            exec(bytes.fromhex("{textwrap.dedent(LEAKY).encode().hex()}"))
        threading.Thread(target=train).start()
        started.wait()
    """)
    assert python(*RUN, "train.py").returncode == 1
    assert list(alarms(project)) == ["fit-before-split", "leaky-column"]
    assert all(found["impact"] and "exec(" in found["source"] for found in alarms(project).values())
    assert report(project)["summary"]["followed"] == report(project)["summary"]["models"] == 1


def test_a_module(script, python, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # it may ask for other processes
    project = script("def test_it():" + LEAKY)
    (project.root / "train.py").rename(project.root / "test_train.py")
    done = python(*RUN, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_train.py")
    assert "1 passed" in done.stdout and done.returncode == 1
    assert alarms(project)["leaky-column"]["path"] == "test_train.py"


@pytest.mark.parametrize(
    ("code", "status", "printed"),
    [
        ("sys.exit()", 0, ""),
        ("sys.exit(1)", 2, ""),
        ("sys.exit('no')", 2, "no\n"),
        ("(", 2, "  File"),
    ],
)
def test_exit_status(project, python, code, status, printed):
    project.write(f"import sys\n{code}")
    done = python(*RUN, "train.py")
    assert done.returncode == status == report(project)["summary"]["exit_status"]
    assert done.stderr.startswith(printed)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["absent.py"], "no such script"),
        (["-m", "absent"], "no such module"),
        (["--select", "absent", "train.py"], "unknown rule"),
        (["model.ipynb"], "leakcheck.observe()"),
    ],
)
def test_bad_usage_runs_nothing(project, python, arguments, problem):
    project.write("print('ran')")
    done = python(*RUN, *arguments)
    assert (done.returncode, done.stdout) == (2, "") and problem in done.stderr


def test_ctrl_c_stops_the_script_and_keeps_what_was_seen(script):
    project = script(LEAKY + "    print('waiting', flush=True)\n    input()\n")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, *RUN, "train.py"],
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **pipes,
    ) as process:
        next(line for line in process.stdout if "waiting" in line)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.stderr.read()
    assert process.returncode == 130 and alarms(project)["leaky-column"]["impact"] is None


@pytest.mark.parametrize(
    "code",
    [
        "import subprocess, sys; subprocess.run([sys.executable, '-c', ''])",
        "import os; os.system('')",
        "import multiprocessing; p = multiprocessing.Process(target=int); p.start(); p.join()",
        "import joblib; joblib.Parallel(2, 'multiprocessing')([joblib.delayed(int)()])",
    ],
)
def test_another_process_is_listed(hidden, code):
    assert "starts another process" in hidden(code).reasons


def test_threads(hidden):
    run = hidden("""
        from concurrent.futures import ThreadPoolExecutor
        from sklearn.ensemble import BaggingClassifier
        def train():
            return BaggingClassifier(n_estimators=4, n_jobs=2).fit(X, y).score(X, y)
        import joblib
        def threaded():
            with joblib.parallel_config("threading"):
                return train()
        with ThreadPoolExecutor() as pool:
            pool.submit(threaded).result()
    """)
    assert run.rules == ["no-holdout"] and len(run.result.models) == 1


def test_the_observers_own_error_never_reaches_the_script(warehouse, monkeypatch):
    from sklearn.dummy import DummyClassifier

    from leakcheck.observer import cell_hashes

    monkeypatch.setattr(cell_hashes, "row_hashes", lambda _: 1 / 0)
    with leakcheck.observe() as result:
        score = DummyClassifier().fit([[0], [1]], [1, 1]).score([[0]], [1])
    assert score == 1 and result.exit_status == 2
    assert "internal error while observing" in result.failures[0].reason


def test_the_block_leaves_the_libraries_as_they_were(warehouse):
    from sklearn.base import BaseEstimator
    from sklearn.dummy import DummyClassifier
    from sklearn.metrics import f1_score

    code = f1_score.__code__
    with pytest.raises(ZeroDivisionError), leakcheck.observe() as result:
        with pytest.raises(AssertionError, match="incomplete"):
            result.assert_clean()
        assert b"leakcheck" not in pickle.dumps(DummyClassifier().fit([[0]], [1]).predict)
        raise ZeroDivisionError
    assert result.exit_status == 2 and len(result.models) == 1
    assert f1_score.__code__ is code and "__getattribute__" not in vars(BaseEstimator)


def test_a_block_inside_another(hidden):
    run = hidden("""
        import leakcheck
        with leakcheck.observe() as inner:
            KNeighborsClassifier().fit(X, y).score(X, y)
        DecisionTreeRegressor().fit(X, y).predict(X)
    """)
    assert run.rules == ["no-holdout"] and "reach no metric" in run.reasons
    assert [entry.followed for entry in run.names["inner"].models] == [True]


def test_a_group_that_only_the_callers_frame_has(hidden, warehouse):
    code = """
        orders["shopper"] = orders.index // 4
        a, b, ya, yb = train_test_split(X, y, random_state=0)
        LogisticRegression().fit(a, ya).score(b, yb)
    """
    [finding] = hidden(code, group="shopper").alarms
    assert finding.rule == "group-overlap" and finding.impact
    with leakcheck.observe(group="absent") as result:
        pass
    assert "no table that was read or observed" in result.failures[0].reason


def test_a_joined_table_gives_one_finding(project, orders):
    table = orders().rename_axis("order_id").reset_index()
    project.write(
        {"orders.csv": table.drop(columns="refund"), "refunds.csv": table[["order_id", "refund"]]}
    )
    project.write("""
        import leakcheck
        import pandas as pd
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import cross_val_score

        with leakcheck.observe() as result:
            table = pd.read_csv("orders.csv").merge(pd.read_csv("refunds.csv"), on="order_id")
            X = table.drop(columns=["late", "order_id"])
            cross_val_score(LogisticRegression(), X, table["late"], scoring="roc_auc")
    """)
    result = runpy.run_path("train.py")["result"]
    [finding] = [each for each in result.findings if each.severity != "note"]
    assert finding.columns == ("refund",) and finding.impact.corrected < 0.85
    assert {model.is_observed for model in finding.models} == {False, True}


def test_a_rare_value_is_not_shown_as_a_columns_name(hidden):
    run = hidden("""
        X["gender"] = np.where(X.index < 3, "Zebediah", "female")
        X = pd.get_dummies(X)
        DecisionTreeClassifier().fit(X, y).score(X, y)
    """)
    assert list(run.result.tables[0].dtypes)[10:12] == ["feature 11", "gender_female"]
    assert "Zebediah" not in str(run.result.tables[0].dtypes)


def test_the_reports_hold_no_row(hidden):
    run = hidden("""
        X = X.assign(ticket_id=[f"TKT{n:05}" for n in range(len(X))], basket=X["basket"] + 987654)
        y = y.map({0: "fine", 1: "delayed"}).mask(X.index < 3, "Zebediah")
        coder = make_column_transformer((OrdinalEncoder(), ["ticket_id"]), remainder="passthrough")
        make_pipeline(coder, DecisionTreeClassifier()).fit(X, y).score(X, y)
    """)
    assert "id-feature" in run.rules
    for text in (run.result.to_html(), json.dumps(run.result.to_dict()), repr(run.result)):
        assert not [secret for secret in ("TKT0", "Zebediah", "98765") if secret in text]
