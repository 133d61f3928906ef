"""Real audits to render, and a real Chromium and Firefox that open them as local files."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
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
# Marionette's own profile switches off the rest of the updates, telemetry and background requests.
FIREFOX_OFFLINE = {
    "app.update.disabledForTesting": True,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}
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
SIGNS = [
    *(f"speed_limit_{speed}" for speed in range(20, 140, 10)),
    *("roundabout", "pedestrians", "no overtaking", "priority at the next junction", "stop"),
    *("yield", "roadworks", "slippery_road", "children", "bicycles", "snow", "wildlife"),
    *("Geschwindigkeit", "keep_right"),
]
FILLED = """\
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import QuantileTransformer

loans = pd.read_csv("loans.csv")
loans["income"] = loans["income"].fillna(loans["income"].mean())
loans["age"] = loans["age"].fillna(loans["age"].median())
loans["debt"] = loans["debt"].fillna(loans["debt"].max())
X = QuantileTransformer().fit_transform(loans[["income", "age", "debt"]])
X_train, X_test, y_train, y_test = train_test_split(X, loans["defaulted"])
model = HistGradientBoostingClassifier().fit(X_train, y_train)
print(model.score(X_test, y_test))
"""
LONG_SETTINGS = """\
[[evaluations]]
predictions = "signs.csv"
claims = "signs.json"

[[evaluations]]
predictions = "fraud.csv"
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
def long_report(tmp_path_factory):
    """Dozens of findings in eight files, 26 classes, and scores that all lie under 0.05."""
    root = tmp_path_factory.mktemp("long")
    (root / "experiments/credit_scoring").mkdir(parents=True)
    for number in range(8):
        (root / f"experiments/credit_scoring/train_{number}.py").write_text(FILLED)
    random = np.random.default_rng(0)
    truth = np.repeat(SIGNS, 300)
    predicted = np.where(random.random(len(truth)) < 0.9, truth, random.permutation(truth))
    pd.DataFrame({"y_true": truth, "y_pred": predicted}).to_csv(root / "signs.csv", index=False)
    (root / "signs.json").write_text('{"f1": 0.91}')
    fraud = random.random(2000) < 0.05
    score = (random.beta(2, 9, len(fraud)) + 0.25 * fraud) / 20
    scored = pd.DataFrame({"y_true": fraud, "y_pred": score >= 0.018, "y_score": score})
    scored.to_csv(root / "fraud.csv", index=False)
    (root / "leakcheck.toml").write_text(LONG_SETTINGS)
    with contextlib.chdir(root):
        return leakcheck.audit(".")


@pytest.fixture(scope="session")
def layout_faults():
    """A function in JavaScript that lists what is cut off, out of its box or broken mid-word."""
    return Path(__file__).with_name("layout_faults.js").read_text("utf-8")


def installed(*names):
    if executable := next(filter(None, map(shutil.which, names)), None):
        return executable
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"the browser {names[0]} is not on PATH")


@pytest.fixture
def firefox(tmp_path):
    executable = installed("firefox-esr", "firefox")
    from marionette_driver.marionette import Marionette

    driver = Marionette(
        app="fxdesktop",
        bin=executable,
        port=0,
        headless=True,
        prefs=FIREFOX_OFFLINE,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path),
    )
    driver.start_session()
    yield driver
    driver.cleanup()


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which must end before any asyncio test starts."""
    executable = installed("chromium", "chromium-browser")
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
