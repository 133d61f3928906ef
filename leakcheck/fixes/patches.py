"""Edits of the syntax, made on the text, so that its layout and comments stay."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from leakcheck.core.edits import Fix, Rewrite, Splice, composed, spliced
from leakcheck.facts.findings import Finding
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import NoFix, Written, is_bound, need, variable, variables
from leakcheck.project.logical_lines import comments_in

# It yields its proposals, the best first. `NoFix` ends them.
Proposer = Callable[[Finding, SourceTrees], Iterator[Fix]]
_REMARK = re.compile(r"[ \t]*#(?![ ]?(?:%%|In\[|!|\+|-|COMMAND)).*")  # and no mark of a cell


class Patch:
    def __init__(self, code: SourceTrees) -> None:
        self._code = code
        self._splices: dict[tuple[Path, int | None, str], list[Splice]] = {}
        self._made: set[str] = set()
        self._imported: dict[tuple[Path, str, str], str] = {}

    def titled(self, title: str) -> Fix:
        need(self._splices)
        try:
            rewrites = [
                Rewrite(path, cell, old, spliced(old, splices))
                for (path, cell, old), splices in self._splices.items()
            ]
        except ValueError as error:
            raise NoFix from error
        return Fix(title, composed(rewrites))

    def _splice(self, near: ast.AST, start: int, end: int, text: str) -> None:
        # The cells of marimo name what they take and give.
        need("marimo.App(" not in self._code.cell(near).source)
        splices = self._splices.setdefault(self._key(near), [])
        if Splice(start, end, text) not in splices:
            splices.append(Splice(start, end, text))

    def replace(self, node: Written, text: str) -> None:
        if text != self._code.text(node):
            self._splice(node, *self._code.span(node), text)

    def rename(self, attribute: ast.Attribute, name: str) -> None:
        end = self._code.span(attribute)[1]
        need(self._code.text(attribute).endswith(attribute.attr))
        self._splice(attribute, end - len(attribute.attr), end, name)

    def append(self, node: ast.expr, suffix: str) -> None:
        """Such as a call of one of its methods."""
        need(isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call))
        self._code.text(node)
        end = self._code.span(node)[1]
        self._splice(node, end, end, suffix)

    def quoted(self, text: str, near: ast.AST) -> str:
        """In the quotes that the code prefers, and in the others inside an f-string."""
        source = self._code.cell(near).source
        quote = "'" if source.count("'") > source.count('"') else '"'
        for outer in self._code.ancestors(near):
            if isinstance(outer, ast.JoinedStr):
                quote = "'" if self._code.text(outer).endswith('"') else '"'
        if text.isprintable() and not {quote, "\\"} & set(text):
            return f"{quote}{text}{quote}"
        return repr(text)

    def add_item(self, last: Written, text: str) -> None:
        """After the last argument, item or name of a list: on its own line, if that has one."""
        source, (start, end) = self._code.cell(last).source, self._code.span(last)
        indent = source[source.rfind("\n", 0, start) + 1 : start]
        rest = re.compile(r",[ \t]*(?:#.*)?(?=\n)").match(source, end)
        if rest and indent.isspace():
            self._splice(last, rest.end(), rest.end(), f"\n{indent}{text},")
        else:
            need(not (isinstance(last, ast.expr) and self._is_bracketed(last)))
            self._splice(last, end, end, f", {text}")

    def _is_bracketed(self, node: Written) -> bool:
        """Whether it has parentheses of its own, besides those of a call with no other argument."""
        source, (start, end) = self._code.cell(node).source, self._code.span(node)
        outer = self._code.parent(node)
        if isinstance(outer, ast.Call) and len(outer.args) + len(outer.keywords) == 1:
            return bool(re.search(r"\(\s*\(\s*$", source[:start]))
        return source[:start].rstrip().endswith("(") and source[end:].lstrip().startswith(")")

    def drop_items(self, items: Sequence[Written], dropped: Iterable[Written]) -> None:
        """Arguments, or items of a list, with their commas. Comments stay."""
        gone = set(dropped)
        kept = [item for item in items if item not in gone]
        for index, item in enumerate(items):
            if item not in gone:
                continue
            source, (start, end) = self._code.cell(item).source, self._code.span(item)
            line = source.rfind("\n", 0, start) + 1
            alone = re.compile(r"[ \t]*,?[ \t]*(\n|(?=#))").match(source, end)
            if alone and not source[line:start].strip():
                start, end = line if alone[1] else start, alone.end()
            elif not kept or index < items.index(kept[-1]):
                end += len(_matched(r"(?:[ \t]*,[ \t]*)?", source, end))
                start -= source[end : end + 1] == "\n" and source[start - 1] == " "
            elif "#" not in source[(before := self._code.span(items[index - 1])[1]) : start]:
                start = source.rindex(",", before, start)
            self._splice(item, start, end, "")

    def unlist(self, whole: ast.List | ast.Tuple, items: Sequence[ast.expr]) -> None:
        need(len(whole.elts) - len(items) > isinstance(whole, ast.Tuple))
        self.drop_items(whole.elts, items)

    def is_edited(self, node: Written) -> bool:
        start, end = self._code.span(node)
        splices = self._splices.get(self._key(node), [])
        return any(each.start <= start and end <= each.end for each in splices)

    def _key(self, node: ast.AST) -> tuple[Path, int | None, str]:
        cell = self._code.cell(node)
        return self._code.path(node), cell.number, cell.source

    def set_arguments(self, call: ast.Call, values: Mapping[str, str | None]) -> None:
        """Give or replace keyword arguments. None takes one away."""
        self._code.text(call)
        need(all(keyword.arg for keyword in call.keywords))
        given = {keyword.arg: keyword for keyword in call.keywords}
        new = [f"{name}={text}" for name, text in values.items() if text and name not in given]
        dropped = [given[name] for name, text in values.items() if not text and name in given]
        for name, text in values.items():
            if text and name in given:
                self.replace(given[name].value, text)
        if new and dropped:
            self.replace(dropped.pop(0), ", ".join(new))
            new = []
        items: list[Written] = [*call.args, *call.keywords]
        self.drop_items(items, dropped)
        if new and not items:
            end = self._code.span(call)[1] - 1
            self._splice(call, end, end, ", ".join(new))
        for text in new if items else ():
            self.add_item(items[-1], text)

    def _lines(self, statement: ast.stmt) -> tuple[int, int, str]:
        """From the start of its first line to the end of its last, and its indent."""
        source, (start, end) = self._code.cell(statement).source, self._code.span(statement)
        first = source.rfind("\n", 0, start) + 1
        last = end + len(_matched(r"[ \t]*;?[ \t]*(?:#.*)?", source, end))
        need(not source[first:start].strip() and source[last : last + 1] in "\n")
        need(not source[start:].startswith(("%", "!", "elif ")))
        return first, last, source[first:start]

    def _with_remarks(self, statement: ast.stmt) -> int:
        """Where the comments right above it start."""
        source, start = self._code.cell(statement).source, self._lines(statement)[0]
        while start:
            above = source.rfind("\n", 0, start - 1) + 1
            if not _REMARK.fullmatch(source, above, start - 1):
                break
            start = above
        return start

    def before(self, statement: ast.stmt, *lines: str) -> None:
        start, indent = self._with_remarks(statement), self._lines(statement)[2]
        self._splice(statement, start, start, "".join(f"{indent}{line}\n" for line in lines))

    def after(self, statement: ast.stmt, *lines: str) -> None:
        _, end, indent = self._lines(statement)
        self._splice(statement, end, end, "".join(f"\n{indent}{line}" for line in lines))

    def remove(self, statement: ast.stmt) -> list[str]:
        """Gives its comments, and those right above it, for the place where it goes."""
        source = self._code.cell(statement).source
        start, end = self._with_remarks(statement), self._lines(statement)[1]
        comments = comments_in(source[start:end])
        end = min(end + 1, len(source))
        if not start or source[:start].endswith("\n\n"):  # a paragraph leaves no gap behind
            end += source[end : end + 1] == "\n" and source[end : end + 2] != "\n\n"
        self._splice(statement, start, end, "")
        return comments

    def in_place_of(self, statement: ast.stmt, *lines: str) -> None:
        start, end, indent = self._lines(statement)
        comments = comments_in(self._code.cell(statement).source[start:end])
        text = "".join(f"{indent}{line}\n" for line in (*comments, *lines))
        is_last = end == len(self._code.cell(statement).source)
        self._splice(statement, start, end + (not is_last), text[:-1] if is_last else text)

    def rendered(self, node: Written, swaps: Mapping[ast.expr, str]) -> str:
        """Its text, with others in place of some of its parts. Comments are left out."""
        text, offset = self._code.text(node), self._code.span(node)[0]
        parts = (part for part in self._code.within(node, ast.expr) if part in swaps)
        spans = {self._code.span(part): swaps[part] for part in parts}
        inner = [Splice(s - offset, e - offset, new) for (s, e), new in spans.items()]
        try:
            text = spliced(text, inner)
        except ValueError as error:
            raise NoFix from error
        for comment in comments_in(text):
            text = re.sub(rf"(?m)[ \t]*{re.escape(comment)}$", "", text)
        if "\n" in text and isinstance(node, ast.expr):  # the brackets may have been around it
            text = re.sub(r"[ \t]*\\?\n\s*(?=\.)", "", text)
        return text

    def assign_returned(self, statement: ast.Return, names: str) -> None:
        start = self._code.span(statement)[0]
        self._splice(statement, start, start + len("return"), f"{names} =")

    def fresh(self, name: str, near: ast.AST, *, is_local: bool = False) -> str:
        """A name that the file does not use; or the function, if only that will."""
        code, path = self._code, self._code.path(near)
        tree = code.scope(near) if is_local else code.module(path)
        taken = {node.id for node in code.within(tree, ast.Name)} | self._made
        taken |= {node.arg for node in code.within(tree, ast.arg)}
        taken |= {getattr(node, "name", "") for node in code.within(tree, ast.stmt)}
        taken |= {local for local, _, _ in code.imports(path)}
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        name = name if name.isidentifier() else f"_{name}"
        name = next(
            n for i in range(1, 999) if (n := f"{name}_{i}" if i > 1 else name) not in taken
        )
        self._made.add(name)
        return name

    def imported(self, module: str, name: str, near: ast.AST) -> str:
        """What the code at `near` can call a library's name, which is imported if need be."""
        key = self._code.path(near), module, name
        if key not in self._imported:
            self._imported[key] = self._known_as(module, name, near) or self._add(
                module, name, near
            )
        return self._imported[key]

    def instead_of(self, call: ast.Call, module: str, name: str) -> str:
        """As `imported`, for a call that goes: the new name takes the place of an idle import."""
        code, old = self._code, variable(call.func)
        imports = list(code.imports(code.path(call)))
        taken = {local for local, _, _ in imports} | variables(code.module(code.path(call)))
        for local, home, statement in imports:
            if (local, home) == (old, f"{module}.{old}") and isinstance(statement, ast.ImportFrom):
                if name not in taken and code.reads(old, call) == [call.func]:
                    self.replace(next(each for each in statement.names if each.name == old), name)
                    return name
        return self.imported(module, name, call)

    def _known_as(self, module: str, name: str, near: ast.AST) -> str | None:
        imports = list(self._code.imports(self._code.path(near)))
        for local, home, statement in imports:
            is_sole = all(other == home for rival, other, _ in imports if rival == local)
            if home in (module, f"{module}.{name}") and is_sole:
                is_rebound = any(map(is_bound, self._code.uses(local, near)))
                if self._code.always_precedes(statement, near) and not is_rebound:
                    return f"{local}.{name}" if home == module else local
        return None

    def _add(self, module: str, name: str, near: ast.AST) -> str:
        code = self._code
        is_later = any(
            each[:2] == (name, f"{module}.{name}") for each in code.imports(code.path(near))
        )
        local = name if is_later else self.fresh(name, near)
        if local != name:
            local = self.fresh(f"{module.partition('.')[0]}_{name}", near)
        written = name if local == name else f"{name} as {local}"
        top = [s for s in code.module(code.path(near)).body if code.order(s) <= code.order(near)]
        earlier = [s for s in top[:-1] if isinstance(s, ast.Import | ast.ImportFrom)]
        for each in earlier:
            if isinstance(each, ast.ImportFrom) and (each.module, each.level) == (module, 0):
                if each.names[0].name != "*":
                    self._add_name(each, written)
                    return local
        line, package = f"from {module} import {written}", module.partition(".")[0]
        kin = [
            each
            for each in earlier
            if isinstance(each, ast.ImportFrom) and (each.module or "").partition(".")[0] == package
        ]
        below = [each for each in kin if (each.module or "") < module]
        if kin and not below:
            self.before(kin[0], line)
        elif earlier:
            self.after((below or earlier)[-1], line)
        else:
            self.before(top[-1], line)
        return local

    def _add_name(self, statement: ast.ImportFrom, written: str) -> None:
        def rank(name: str) -> tuple[bool, str]:
            return name[:1].islower(), name.lower()

        earlier = [alias for alias in statement.names if rank(alias.name) < rank(written)]
        if earlier:
            self.add_item(earlier[-1], written)
        else:
            source = self._code.cell(statement).source
            start = self._code.span(statement.names[0])[0]
            indent = source[source.rfind("\n", 0, start) + 1 : start]
            self._splice(
                statement,
                start,
                start,
                f"{written}," + (f"\n{indent}" if indent.isspace() else " "),
            )


def _matched(pattern: str, source: str, position: int) -> str:
    found = re.compile(pattern).match(source, position)
    return found[0] if found else ""
