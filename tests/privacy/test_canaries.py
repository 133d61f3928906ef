"""Canaries in cells, first rows, constants and settings files reach no output or stored file."""

import html
import json
import random
import shutil
import warnings
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import yaml

from leakcheck.cli.delivery import FORMATS

ROWS = 300
ODD_NAMES = ["2019", "Unnamed: 0", "Größe (m²)", "年齢", "Доход", "0.5", "is late?", "#"]
IMPORTS = """
import argparse, configparser, json, os, pickle, tomllib
import pandas as pd, polars as pl, numpy as np, yaml, acme, constants
from pathlib import Path
from datasets import load_dataset
from dotenv import dotenv_values, load_dotenv
from torchvision.datasets import ImageFolder
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
"""
TRAINING = """
X = StandardScaler().fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y)
model.fit(X_train, y_train)
print(accuracy_score(y_test, model.predict(X_test)))
"""
READ = 't = pd.read_csv("data/people.csv")'
LABELLED = 'X, y = t.drop(columns="plan"), t["plan"]'
# How a value gets into `SECRET`. No finding quotes these lines.
CARRIERS = [
    'SECRET = "{value}"',
    "SECRET = constants.{key}",
    'SECRET = os.getenv("{key}", "{value}")',
    'parser = argparse.ArgumentParser()\nparser.add_argument("--it", default="{value}")\n'
    "SECRET = parser.parse_args().it",
    'SECRET = yaml.safe_load(open("config.yaml"))["{key}"]',
    'SECRET = json.load(open("config.json"))["{key}"]',
    'SECRET = tomllib.load(open("config.toml", "rb"))["{key}"]',
    'SECRET = dotenv_values(".env")["{key}"]',
    'load_dotenv()\nSECRET = os.environ["{key}"]',
]
FOLLOWED_CARRIERS = 7  # the interpreter learns the value from so many of them
# What the code does with it. Each leaves a table `t`, and may change `X`, `y` or `model`.
USES = [
    't = pd.read_csv(f"https://example.invalid/{SECRET}/export")',
    't = pd.read_csv("https://example.invalid/export/" + SECRET)',
    't = pd.read_csv(f"https://example.invalid/{SECRET}/people.csv")',
    't = pd.read_csv(f"/mnt/{SECRET}/people.csv")',
    't = pd.read_csv(f"../../{SECRET}.csv")',
    't = pd.read_csv(f"data/{SECRET}.csv")',
    't = pd.read_csv(Path(__file__).parent / SECRET / "absent.csv")',
    't = pd.read_csv(f"{os.environ[SECRET]}/{SECRET}.csv")',
    't = pd.read_csv(f"data/{SECRET}-*.csv")',
    't = pd.read_csv(f"{SECRET}/data/people.csv")',
    't = pd.concat([pd.read_csv("data/people.csv"), pd.read_csv(f"{SECRET}.csv")])',
    't = pl.read_parquet(f"s3://{SECRET}/t.parquet").to_pandas()',
    't = pickle.load(open(f"{SECRET}.pkl", "rb"))',
    't = pd.DataFrame([line.split() for line in open(f"{SECRET}.txt")])',
    't = pd.read_sql(f"select * from t where name = {SECRET}", f"postgresql://{SECRET}/shop")',
    't = load_dataset(f"{SECRET}/reviews", split="train").to_pandas()',
    't = load_dataset("csv", data_files=f"{SECRET}.csv", split="train").to_pandas()',
    't = pd.DataFrame(ImageFolder(f"photos/{SECRET}"))',
    "t = acme.fetch(SECRET)",
    't = pd.read_csv("data/people.csv", na_values=[SECRET], storage_options={"id": SECRET})',
    't = pd.read_csv("data/people.csv", encoding=SECRET)',
    't = pd.read_csv("data/people.csv", encoding_errors=SECRET, on_bad_lines=SECRET)',
    't = pd.read_csv("data/people.csv", sep=f"(?P<{SECRET}")',
    't = pd.read_csv("data/people.csv", header=SECRET)',
    't = pd.read_csv("data/people.csv", header=[SECRET])',
    't = pd.read_excel("data/book.xlsx", sheet_name=SECRET)',
    f'{READ}\nt = t[t["email"] != SECRET]',
    f'{READ}\nt = t[~t["city"].isin([SECRET, "Oslo"])]',
    f'{READ}\nt = t[t["spend"] > SECRET]',
    f"{READ}\nt = t.query(f\"city != '{{SECRET}}'\")",
    f'{READ}\nt["plan"] = t["plan"] == SECRET',
    f'{READ}\nt["plan"] = t["plan"].map({{"basic": 0, "gold": 1, SECRET: 1}})',
    f'{READ}\nt["city"] = t["city"].fillna(SECRET).replace("Oslo", SECRET)',
    f'{READ}\nt["mean"] = t.groupby("city")["spend"].transform(SECRET)',
    f'{READ}\nt["mean"] = t["spend"].rolling(3).agg(SECRET).shift(SECRET)',
    f"{READ}\nmodel = LogisticRegression(solver=SECRET, class_weight={{SECRET: 2}})",
    f"{READ}\n{LABELLED}\ncross_val_score(model, X, y, scoring=SECRET, cv=2)",
    f'{READ}\nt.to_csv(f"{{SECRET}}.csv")\nt = pd.read_csv(f"{{SECRET}}.csv")',
]


class Canaries:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.planted = []

    def word(self):
        self.planted.append("".join(self.random.choices("bcdfghjklmnpqrstvwxz", k=10)))
        return self.planted[-1]

    def number(self):
        self.planted.append(str(self.random.randrange(10**8, 10**9)))
        return int(self.planted[-1])

    def person(self):
        return {
            "name": f"{self.word().title()} {self.word().title()}",
            "email": f"{self.word()}@example.org",
            "national_id": self.number(),
        }

    def sightings(self, outputs):
        def plain(text):  # as it reads, however it is escaped or grouped
            return html.unescape(text).lower().replace(",", "")

        texts = {name: plain(text) for name, text in outputs.items()}
        return {
            name: text[max(0, text.index(canary) - 80) : text.index(canary) + 40]
            for canary in self.planted
            for name, text in texts.items()
            if canary in text
        }


def people(canaries, odd_name):
    """Every row is somebody's. `odd_name`, `agent` and `city` give `plan` away."""
    numbers = np.random.default_rng(canaries.random.randrange(2**32))
    table = pd.DataFrame([canaries.person() for _ in range(ROWS)])
    is_gold = numbers.random(ROWS) < 0.09
    agents = [f"{canaries.word()}@example.org" for _ in range(4)]
    table["agent"] = np.where(is_gold, agents[0], numbers.choice(agents[1:], ROWS))
    table["city"] = np.where(is_gold, "Oslo", numbers.choice(["Lima", "Pune"], ROWS))
    table["spend"] = numbers.gamma(3, 9, ROWS).round(2)
    table[odd_name] = (is_gold * numbers.uniform(2, 30, ROWS)).round(2)
    table["plan"] = np.where(is_gold, "gold", "basic")
    rare = numbers.choice(ROWS, canaries.random.randint(1, 3), replace=False)
    table.loc[rare, ["city", "plan"]] = canaries.word(), canaries.word()
    table.loc[rare[0], "spend"] = canaries.number()
    return table


def script(*lines):
    return "\n".join([IMPORTS, "model = LogisticRegression()", *lines, TRAINING])


def displayed(source, frame):
    data = {"text/plain": frame.to_string(), "text/html": frame.to_html()}
    outputs = [{"output_type": "execute_result", "data": data}]
    return {"cell_type": "code", "execution_count": 2, "source": source, "outputs": outputs}


def everything(project, *commands):
    """What each command prints in each format, and every file that leakcheck then has stored."""
    outputs = {}
    for command in commands:
        styles = [["--format", form] for form in FORMATS] + [["--verbose", "--strict"]]
        for style in {"profile": [[]], "audit": styles[-1:]}.get(command[0], styles):
            with warnings.catch_warnings(record=True) as warned:  # a user sees them on stderr
                outcome = project.cli(*command, *style)
            told = [outcome.out, outcome.err, *(str(each.message) for each in warned)]
            outputs[" ".join([*command, *style])] = "\n".join(told)
    stored = (".leakcheck_cache/*", "leakcheck-*.json", "leakcheck-report/*", "summary.md")
    for file in (file for pattern in stored for file in project.root.glob(pattern)):
        outputs[file.name] = file.read_text("utf-8")
    assert not [text for text in outputs.values() if "internal error" in text]
    return outputs


def from_python(result):
    """An audit is slow, so one result is drawn in every format."""
    forms = (*FORMATS, "html", "job_summary")
    outputs = {form: import_module(f"leakcheck.output.{form}").render(result) for form in forms}
    members = repr([value for name, value in vars(result).items() if name != "sources"])
    return outputs | {"str": str(result), "Jupyter": result._repr_html_(), "members": members}


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.root / "summary.md"))
    return project


@pytest.mark.parametrize("seed", range(4))
def test_cells(project, seed):
    canaries = Canaries(seed)
    odd_name = canaries.random.choice(ODD_NAMES)
    table = people(canaries, odd_name)
    guesses = table["plan"].where(table.index % 7 > 0, table["email"])
    counts = table["plan"].value_counts(normalize=seed % 2 == 1)
    claims = {"accuracy": 0.5, canaries.word(): {"f1": 0.1}, "recall": canaries.word()}
    notebook = [
        f'{IMPORTS}\nt = pd.read_csv("absent.csv")\nmodel = LogisticRegression()',
        displayed("t.head()", table.head()),
        (f't["plan"].value_counts(normalize={seed % 2 == 1})', repr(counts)),
        LABELLED + TRAINING,
    ]
    project.write(
        {
            "data/people.csv": table,
            "data/people_train.parquet": table[:220],
            "data/people_test.parquet": table[180:],
            "data/keyed.json": table.set_index("name").to_json(orient="index"),
            "predictions.csv": pd.DataFrame({"y_true": table["plan"], "y_pred": guesses}),
            "metrics.json": json.dumps(claims),
            "broken.yaml": f"accuracy: [{canaries.word()}\n\t{canaries.word()}: *",
            "ragged.csv": table.to_csv(index=False) + f"{canaries.word()}," * 20,
            "broken.jsonl": f'{{"plan": "a"}}\n{{"plan": {canaries.word()}}}\n',
            "train.py": script(READ, LABELLED),
            "keyed.py": script('t = pd.read_json("data/keyed.json", orient="index")', LABELLED),
            "explore.ipynb": notebook,
        }
    )
    outputs = everything(
        project,
        ["check", "--write-baseline", "leakcheck-baseline.json"],
        ["check", "data/people_train.parquet", "--target", "plan", "--group", "email"],
        ["check", "ragged.csv", "broken.jsonl", "--target", "plan"],
        ["metrics", "predictions.csv", "--claims", "metrics.json"],
        ["metrics", "predictions.csv", "--claims", "broken.yaml"],
        ["metrics", "predictions.csv", "--positive", "silver"],
        ["audit"],
        ["profile"],
    )
    outputs |= from_python(project.audit())
    assert canaries.sightings(outputs) == {}

    report = json.loads(outputs["report.json"])
    leaky = {name for found in report["findings"] for name in found["columns"]}
    assert {odd_name, "city", "agent"} <= leaky
    imbalanced = [f for f in report["findings"] if f["rule"] == "accuracy-on-imbalanced"]
    assert {found["path"] for found in imbalanced} >= {"train.py", "explore.ipynb"}
    for name in ("text", "html", "job_summary"):
        assert all(shown in html.unescape(outputs[name]) for shown in (odd_name, "people.csv"))
    assert all("`basic`" in found["message"] for found in imbalanced)
    assert json.dumps(odd_name) in outputs["leakcheck-profile.json"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
def test_a_first_row_that_is_mistaken_for_a_header(project, ending, seed):
    canaries = Canaries(f"{ending} {seed}")
    table = people(canaries, "refund").drop(columns="agent")
    table.loc[0, "city"] = canaries.word()
    features = canaries.random.sample(list(table)[:-2], canaries.random.randint(2, 5))
    table, name = table[[*features, "refund", "plan"]], f"rows.{ending}"
    if ending == "xlsx":
        table.to_excel(name, header=False, index=False)
    else:
        table.to_csv(name, header=False, index=False, sep={"csv": ",", "tsv": "\t"}[ending])
    reader = {"csv": "read_csv", "tsv": "read_table", "xlsx": "read_excel"}[ending]
    head = table[1:6].set_axis(map(str, table.iloc[0]), axis=1).reset_index(drop=True)
    by_position = "X, y = t.iloc[:, :-1], t.iloc[:, -1]"
    notebook = [
        f'{IMPORTS}\nt = pd.{reader}("absent.{ending}")\nmodel = LogisticRegression()',
        displayed("t.head()", head),
        f"X, y = t.iloc[:, 1:], t.iloc[:, 0]{TRAINING}",
    ]
    project.write(
        {"train.py": script(f't = pd.{reader}("{name}")', by_position), "look.ipynb": notebook}
    )
    commands = [
        ["check", "--write-baseline", "leakcheck-baseline.json"],
        ["check", name, "--target", "plan"],
        ["check", name, "--target", "(column 1)"],
        ["metrics", name],
        ["audit"],
        ["profile"],
    ]
    outputs = everything(project, *commands)
    assert canaries.sightings(outputs | from_python(project.audit())) == {}

    for command in commands[1:]:
        told = [text for title, text in outputs.items() if title.startswith(" ".join(command))]
        assert told and all("first row looks like data" in text for text in told), command
    leaky = [f["columns"] for f in json.loads(outputs["report.json"])["findings"]]
    assert any(f"(column {len(features) + 1})" in columns for columns in leaky)
    assert name in outputs["leakcheck-profile.json"]


@pytest.mark.parametrize("seed", range(6))
def test_constants_and_settings(project, seed):
    """Every three seeds try each use, first with carriers that are followed, and then with any."""
    canaries = Canaries(seed)
    table = people(canaries, "refund")
    uses = USES[seed % 3 :: 3]
    secrets = {f"K{number}": canaries.word() for number in range(len(uses))}
    carriers = CARRIERS if seed >= 3 else CARRIERS[:FOLLOWED_CARRIERS]
    for (key, value), use in zip(secrets.items(), uses, strict=True):
        carrier = canaries.random.choice(carriers).format(key=key, value=value)
        project.write({f"use_{key}.py": script(carrier, use, LABELLED)})
    assignments = "".join(f'{key} = "{value}"\n' for key, value in secrets.items())
    project.write(
        {
            "data/people.csv": table,
            "constants.py": assignments,
            "config.toml": assignments,
            ".env": assignments.replace(" ", ""),
            "config.json": json.dumps(secrets),
            "config.yaml": yaml.dump(secrets) + "folder: data\n",
            "train.py": script(
                'folder = yaml.safe_load(open("config.yaml"))["folder"]',
                't = pd.read_csv(f"{folder}/people.csv")',
                LABELLED,
            ),
        }
    )
    table.to_excel("data/book.xlsx", index=False)
    check = ["check", "--write-baseline", "leakcheck-baseline.json"]
    outputs = everything(project, check, ["profile"]) | from_python(project.audit())
    assert canaries.sightings(outputs) == {}
    assert "`data/people.csv` is read here" in outputs["text"] and "`refund`" in outputs["text"]

    shutil.rmtree("data")
    outputs = everything(project, check, ["audit"], ["profile"])
    assert canaries.sightings(outputs) == {}
    told = outputs["audit --verbose --strict"]
    assert "`data/people.csv` is read here" in told and "`refund`" in told


JOIN = """
calls = pd.read_csv("data/calls.csv", parse_dates=["day"])
calls = calls[calls["topic"] != SECRET]
t = t.merge(calls.groupby("email").agg(minutes=("minutes", "sum")), on="email")
t = t.merge(pd.crosstab(calls["email"], calls["topic"]).reset_index(), on="email")
"""


def test_joined_files(project):
    canaries, numbers = Canaries(0), np.random.default_rng(0)
    table = people(canaries, "refund").assign(snapshot="2024-06-01")
    calls = pd.DataFrame({"email": numbers.choice(table["email"], 2000), "topic": "bill"})
    calls["day"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(numbers.integers(0, 150, 2000), "D")
    calls["minutes"] = numbers.integers(1, 30, 2000)
    calls.loc[0, ["topic", "minutes"]] = canaries.word(), canaries.number()
    code = script(f'SECRET = "{canaries.word()}"', READ, JOIN, LABELLED)
    project.write({"data/people.csv": table, "data/calls.csv": calls, "train.py": code})
    outputs = everything(project, ["check"], ["profile"]) | from_python(project.audit())
    assert canaries.sightings(outputs) == {} and "future-in-features" in outputs["text"]

    shutil.rmtree("data")
    outputs = everything(project, ["check"])
    assert canaries.sightings(outputs) == {}
    assert "future-in-features]" in outputs["check --verbose --strict"]
