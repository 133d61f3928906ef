import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
PACKAGES = {
    "leakcheck": "leakcheck",
    "rules": "leakcheck/rules",
    "reports/templates": "leakcheck/templates",
}


def test_the_wheel_holds_every_file_and_audits_a_project(leaky_shop, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    expected = set()
    for folder, package in PACKAGES.items():
        shutil.copytree(REPOSITORY / folder, source / folder, ignore=lambda *_: ["__pycache__"])
        files = filter(Path.is_file, (source / folder).rglob("*"))
        expected |= {f"{package}/{file.relative_to(source / folder).as_posix()}" for file in files}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-Pc", build], cwd=source, check=True, capture_output=True)

    with zipfile.ZipFile(next(source.glob("dist/leakcheck_lint-*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)
    # -S keeps an editable install of the checkout from filling any gap.
    path = os.pathsep.join([str(site), *map(sysconfig.get_path, ("purelib", "platlib"))])
    done = subprocess.run(
        [sys.executable, "-SPm", "leakcheck", "audit", "--format", "json"],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["findings"][0]["columns"] == ["refund"]
    assert "refund" in (leaky_shop.root / "leakcheck-report/report.html").read_text()
