"""Files that a run keeps for itself: caches of prepared data, and copies of checkpoints."""

from __future__ import annotations

import ast
from functools import lru_cache

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.listed_files import naming_cell
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.values import Unknown, Value
from leakcheck.libraries.filled_folders import note_copy
from leakcheck.libraries.folder_listings import test_of_path

_SAVERS = frozenset(
    "save savez savez_compressed dump to_csv to_pickle to_parquet to_feather save_to_disk".split()
)


@lru_cache(256)
def _saved_paths(code: ast.AST) -> frozenset[str]:
    """The arguments, as they are written, of its calls that save or that open a file to write."""
    found: list[ast.expr] = []
    for node in ast.walk(code):
        match node:
            case ast.Call(ast.Name("open"), [path, ast.Constant("wb" | "w"), *_]):
                found.append(path)
            case ast.Call(ast.Attribute(path, "open"), [ast.Constant("wb" | "w"), *_]):
                found.append(path)
            case ast.Call(ast.Attribute(attr=name), arguments) if name in _SAVERS:
                found += arguments
    return frozenset(map(ast.unparse, found))


@function("os", "exists isfile")
@method("path", "exists is_file")
def _exists(site: Site) -> Value:
    """A file that a function looks for, and itself saves, holds what the function would make."""
    path, running = site.arg(0, default=site.receiver), site.run.frame.function
    if naming_cell(path):
        return test_of_path(site)
    match site.node:
        case ast.Call(args=[written]) | ast.Call(func=ast.Attribute(value=written)) if running:
            if ast.unparse(written) in _saved_paths(running.node):
                address = storage.address_of(path, site)
                is_there = address.located and address.located.exists
                if not is_there and address.text not in site.run.written:
                    return False
    return Unknown()


@function("shutil", "copy copy2 copyfile move")
@function("os", "rename replace")
def _copy_file(site: Site) -> Value:
    """As the best checkpoint so far is kept."""
    source, target = site.arg(0, "src"), site.arg(1, "dst")
    if (address := storage.address_of(source, site).text) in site.run.written:
        storage.save(target, operand(site.run.written[address]), site)
    else:
        note_copy(source, target, site)
    return target
