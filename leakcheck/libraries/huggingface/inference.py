"""Calls that wrap a network, or a folder that it was saved in, to answer prompts."""

from __future__ import annotations

from leakcheck.flow.operations import learning, storage
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value


@function("transformers", "pipeline")
@function("vllm", "LLM")
def _served(site: Site) -> Value:
    given = site.arg(int(site.short_name == "pipeline"), "model")
    network = storage.load(given, site) if isinstance(given, str) else given
    return network if learning.model_of(network) else unknown_call(site)
