"""Steps of a pipeline that cannot be followed are listed."""

import pytest

KUBEFLOW = """\
from kfp import components, dsl
from os.path import join
from vendor_components import train_job

@dsl.pipeline(name="homes")
def pipeline():
    rows = components.load_component_from_file(join("steps", "export.yaml"))()
    train_job(rows=rows.output)
"""
PLOOMBER = {
    "steps.py": "import pandas as pd\n\ndef load():\n    return pd.read_csv('d.csv')\n",
    "pipeline.yaml": "serializer: io.write\ntasks:\n- {source: steps.load, product: d.parquet}\n",
}


@pytest.mark.parametrize(
    ("files", "lines", "reason"),
    [({"pipeline.py": KUBEFLOW}, [7, 8], "no Python function"), (PLOOMBER, [1], "serializer")],
)
def test_a_step_that_is_not_followed_is_listed(project, files, lines, reason):
    listed = [each for each in project.write(files).check().skipped if each.kind == "code"]
    assert sorted(each.place.line for each in listed) == lines
    assert all(reason in each.reason for each in listed)
