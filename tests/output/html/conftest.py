"""Real audits to render, and a real Chromium that opens them as local files."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import leakcheck

EXAMPLES = Path(__file__).parents[3] / "examples"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
SETTINGS = """\
[[evaluations]]
predictions = "predictions.csv"
claims = "metrics.json"
"""
EXCUSED = """\
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

orders = pd.read_csv("data/orders.csv").dropna(subset=["distance_km", "basket_eur"])
X = StandardScaler().fit_transform(orders[["distance_km"]])  # leakcheck: ignore[fit-before-split]
X_train, X_test, y_train, y_test = train_test_split(X, orders["basket_eur"])
print(DecisionTreeRegressor(max_depth=2).fit(X_train, y_train).score(X_test, y_test))
"""


@pytest.fixture(scope="session")
def deliveries(tmp_path_factory):
    """The example, with predictions, a false claim, a suppression, a note and a broken file."""
    root = tmp_path_factory.mktemp("audit") / "deliveries"
    shutil.copytree(EXAMPLES / "deliveries", root, ignore=shutil.ignore_patterns("*leakcheck*"))
    rows = [(1, 1, 0.9)] * 34 + [(1, 0, 0.4)] * 16 + [(0, 1, 0.6)] * 12 + [(0, 0, 0.1)] * 138
    predictions = pd.DataFrame(rows, columns=["y_true", "y_pred", "y_score"])
    predictions.to_csv(root / "predictions.csv", index=False)
    (root / "metrics.json").write_text(json.dumps({"accuracy": 0.93, "recall": 0.68}))
    (root / "leakcheck.toml").write_text(SETTINGS)
    (root / "basket.py").write_text(EXCUSED)
    (root / "old.py").write_text("import sklearn\nmodel.fit(X, y\n")
    with contextlib.chdir(root):
        return leakcheck.audit(".")


@pytest.fixture(scope="session")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML from a file. The test fails if the page asks for anything else, or complains."""
    pages, complaints = [], []

    def open_page(html, *, width=1280, **options):
        file = tmp_path / "report.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.set_default_timeout(10_000)
        page.on("request", lambda sent: sent.url == file.as_uri() or complaints.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints
