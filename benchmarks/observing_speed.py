"""What `leakcheck run` adds to a training run on a million rows: CPU time and peak memory.

The script measures itself as it ends, so the report's cost stands apart. The exit status is 1 if
observing adds over 10% to the time or over 25% to the memory. It needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TRAIN = """
import json, resource, sys
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

rows, trees = map(int, sys.argv[1:])
random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(rows, 20))).add_prefix("x")
y = (X["x0"] * X["x1"] + X["x2"] + random.normal(size=rows) > 0).astype(int)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train)
X_test = scaler.transform(X_test)
model = HistGradientBoostingClassifier(max_iter=trees, early_stopping=False, random_state=0)
risk = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
scores = roc_auc_score(y_test, risk), f1_score(y_test, risk > 0.5)
used = resource.getrusage(resource.RUSAGE_SELF)
print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, scores]))
"""


def measured(command, folder):
    """Seconds and MB at the script's end, its scores, and seconds and MB at the process's end."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
    own = json.loads(process.stdout.read().splitlines()[0])
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return *own, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="1000000")
    parser.add_argument("--trees", default="1000", help="enough for about a minute")
    options = parser.parse_args()
    script = ["train.py", options.rows, options.trees]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(TRAIN)
        seconds, memory, scores, *_ = measured([sys.executable, *script], folder)
        ours = measured([sys.executable, "-m", "leakcheck", "run", *script], folder)
    slower, larger = ours[0] / seconds - 1, ours[1] / memory - 1
    print(f"python        {seconds:6.1f} s {memory:6.0f} MB")
    print(f"leakcheck run {ours[0]:6.1f} s {ours[1]:6.0f} MB   {slower:+.1%} {larger:+.1%}")
    print(f"its report    {ours[3] - ours[0]:6.1f} s {ours[4]:6.0f} MB")
    return int(slower > 0.10 or larger > 0.25 or scores != ours[2])


if __name__ == "__main__":
    sys.exit(main())
