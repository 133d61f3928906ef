"""DVC's parameters, and what DVCLive records. Its stages are read as command lines."""

from __future__ import annotations

from leakcheck.flow.operations import dispatch, learning, storage
from leakcheck.flow.running.handlers import construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value

function("dvc", "params_show")(lambda site: storage.load("params.yaml", site, is_document=True))
function("dvclive", "Live")(lambda site: construct(site, "live"))
method("live", "*")(dispatch.show)
method("live", "__enter__")(lambda site: site.object)


@method("live", "log_sklearn_plot")
def _plot(site: Site) -> Value:
    return learning.compare(site, "curve", [site.arg(1, "labels"), site.arg(2, "predictions")])
