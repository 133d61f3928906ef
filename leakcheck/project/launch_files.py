"""The command lines with which a project runs its scripts: DVC, MLflow, Azure ML and shells."""

from __future__ import annotations

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from leakcheck.project import azure_jobs, ploomber_tasks
from leakcheck.project.bounds import is_under
from leakcheck.project.documents import document_bytes, looked_up, mapping_in

MAX_COMMAND_LINES = 24  # of one script
MAX_VARIANTS = 4  # from shell scripts, or from the items of one stage
MAX_COMMAND_LENGTH = 20_000
UNKNOWN_WORD = "$"  # in a word that is not known
_SHELL_ENDINGS = (".sh", ".bash", ".slurm", ".sbatch")
_RUNNER = re.compile(r"(?:.*/)?(?:i?python[\d.]*|torchrun|deepspeed|accelerate|uv|\$.*)")
_PLACEHOLDER = re.compile(r"<[^<>\n]*>|\$?\{[^{}\n]*\}|\[[^\[\]\n]*\]")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^}]*))?\})")


class Launch(NamedTuple):
    script: str  # as it is written; a module is spelt as its file
    words: tuple[str, ...]


class CommandLine(NamedTuple):
    origin: Path
    words: tuple[str, ...]


def launches(commands: str) -> Iterator[Launch]:
    """The Python scripts that a shell would run. A loop's variable has its first value."""
    variables: dict[str, str] = {}
    for line in re.sub(r"\\\r?\n", " ", commands).splitlines():
        for written in simple_commands(line):
            words = [_expanded(word, variables) for word in written]
            match words:
                case ["for", name, "in", first, *_]:
                    variables[name] = UNKNOWN_WORD if "{" in first else first
                case [setting] | ["export", setting] if re.match(r"\w+=", setting):
                    name, _, variables[name] = setting.partition("=")
                case ["echo" | "cp" | "mv" | "cat", *_]:
                    pass
                case _:
                    yield from islice(_scripts_in(words), 1)


def simple_commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line[:MAX_COMMAND_LENGTH], posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip(";&|<>"):
                words.append(word)
            else:
                yield words
                words = []
    except ValueError:  # a quotation goes on in the next line
        return
    yield words


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], found[3] or UNKNOWN_WORD)

    expanded = _VARIABLE.sub(value, word.replace("`", UNKNOWN_WORD))
    return expanded if len(expanded) < MAX_COMMAND_LENGTH else UNKNOWN_WORD


def _scripts_in(words: Sequence[str]) -> Iterator[Launch]:
    for index, word in enumerate(words):
        is_run = any(map(_RUNNER.fullmatch, words[:index]))
        if word.endswith(".py") and (is_run or not index):
            yield Launch(word, tuple(words[index + 1 :]))
        elif is_run and words[index - 1] == "-m" and not word.startswith("torch.distributed"):
            yield Launch(word.replace(".", "/") + ".py", tuple(words[index + 1 :]))


def is_launch_file(path: str) -> bool:
    """By its name. Any YAML file may hold Azure ML jobs."""
    return path.endswith((*_SHELL_ENDINGS, ".yaml", ".yml", f"{os.sep}MLproject"))


class LaunchFiles:
    def __init__(
        self,
        others: Callable[[], Sequence[str]],
        code: Callable[[], Sequence[Path]],
        document: Callable[[Path], object],
    ) -> None:
        self._others = others
        self._code = code
        self._document = document

    def command_lines(self, script: Path) -> list[CommandLine]:
        """Those that differ in more than their numbers. A pipeline's come before a shell's."""
        distinct: dict[str, CommandLine] = {}
        for line in self._by_script.get(script, ()):
            shape = " ".join(word for word in line.words if not re.fullmatch(r"[-+.\de]+", word))
            if line.words:
                distinct.setdefault(shape, line)
        stages = [line for line in distinct.values() if not _is_shell(line.origin.name)]
        return list(distinct.values())[: min(len(stages) + MAX_VARIANTS, MAX_COMMAND_LINES)]

    def examples(self, script: Path, readme: Path) -> list[tuple[str, ...]]:
        """The arguments with which a README shows it."""
        text = _PLACEHOLDER.sub(UNKNOWN_WORD, _text_of(readme))
        lines = re.sub(r"\\\r?\n", " ", text).splitlines()
        shown = launches("\n".join(line.strip(" `>!") for line in lines if script.stem in line))
        return [words for written, words in shown if os.path.basename(written) == script.name]

    def tasks(self, script: Path) -> list[ploomber_tasks.PloomberTask]:
        return self._tasks.get(script, [])

    @cached_property
    def _tasks(self) -> dict[Path, list[ploomber_tasks.PloomberTask]]:
        found = defaultdict(list)
        for origin in map(Path, filter(ploomber_tasks.is_pipeline, self._others())):
            for task in ploomber_tasks.tasks_in(origin, self._document(origin)):
                namesakes = [path for path in self._code() if path.name == Path(task.file).name]
                if script := _meant(task.file, origin.parent, namesakes):
                    found[script].append(task)
        return dict(found)

    def run_with(self, paths: set[Path]) -> set[Path]:
        """The scripts that these files run, and those that are run from the same file as one."""
        origins = paths | {line.origin for path in paths for line in self._by_script.get(path, ())}
        scripts = self._by_script.items()
        return {script for script, lines in scripts if any(o in origins for o, _ in lines)}

    @cached_property
    def _by_script(self) -> dict[Path, list[CommandLine]]:
        namesakes = defaultdict(list)
        for path in self._code():
            namesakes[path.name].append(path)
        found = defaultdict(list)
        files = sorted(filter(is_launch_file, self._others()), key=_is_shell)
        for origin in map(Path, files):
            for folder, commands in self._commands(origin):
                for written, words in launches(commands):
                    if script := _meant(written, folder, namesakes[os.path.basename(written)]):
                        found[script].append(CommandLine(origin, words))
        for script, tasks in self._tasks.items():
            found[script] += (CommandLine(task.origin, ()) for task in tasks)
        return dict(found)

    def _commands(self, file: Path) -> Iterator[tuple[Path, str]]:
        """Each with the folder in which it runs."""
        if file.name == "dvc.yaml":
            yield from self._stages(file)
        elif file.name == "MLproject":
            for point in mapping_in(self._document(file), "entry_points").values():
                yield file.parent, _with_defaults(point)
        elif _is_shell(file.name):
            yield file.parent, _text_of(file)
        elif b"${{" in (text := document_bytes(file) or b"") and b"runs-on" not in text:
            yield from azure_jobs.commands(file, self._document)

    def _stages(self, file: Path) -> Iterator[tuple[Path, str]]:
        pipeline = self._document(file)
        values = dict(mapping_in(self._document(file.with_name("params.yaml"))))
        more = looked_up(pipeline, "vars")
        for each in more if isinstance(more, list) else ():
            is_file = isinstance(each, str)
            values |= mapping_in(
                self._document(file.parent / each.partition(":")[0]) if is_file else each
            )
        for stage in mapping_in(pipeline, "stages").values():
            body = looked_up(stage, "do") or stage
            command = looked_up(body, "cmd")
            lines = "\n".join(map(str, command if isinstance(command, list) else [command]))
            for item in islice(_items(stage, values), MAX_VARIANTS):
                folder = file.parent / str(looked_up(body, "wdir") or "")
                yield folder, _filled(lines, {**values, **item})


def _text_of(file: Path) -> str:
    return (document_bytes(file) or b"").decode("utf-8-sig", "replace")


def _is_shell(path: str) -> bool:
    return path.endswith(_SHELL_ENDINGS)


def _meant(written: str, folder: Path, namesakes: Sequence[Path]) -> Path | None:
    """A shell script may be run from a folder above its own, or change to one below."""
    tail = written.rpartition(UNKNOWN_WORD)[2].lstrip("/")
    for base in (folder, *folder.parents) if namesakes else ():
        if (path := Path(os.path.normpath(base / tail))) in namesakes:
            return path
    below = [path for path in namesakes if is_under(path, folder) and path.match(tail)]
    return below[0] if len(below) == 1 else None


def _with_defaults(point: object) -> str:
    def default(found: re.Match[str]) -> str:
        value = looked_up(point, "parameters", found[1], "default")
        return UNKNOWN_WORD if value is None else shlex.quote(str(value))

    return re.sub(r"\{(\w+)\}", default, str(looked_up(point, "command")))


def _items(stage: object, values: Mapping[str, object]) -> Iterator[Mapping[str, object]]:
    """What each of the stages that `foreach` or `matrix` makes can refer to."""

    def given(value: object) -> object:
        return _value(value.strip("${} "), values) if isinstance(value, str) else value

    over = given(looked_up(stage, "foreach"))
    axes = {name: given(axis) for name, axis in mapping_in(stage, "matrix").items()}
    lists = {name: axis for name, axis in axes.items() if isinstance(axis, list)}
    if isinstance(over, dict):
        yield from ({"key": key, "item": item} for key, item in over.items())
    elif isinstance(over, list):
        yield from ({"item": item} for item in over)
    else:
        yield from ({"item": dict(zip(lists, p, strict=True))} for p in product(*lists.values()))


def _value(reference: str, values: Mapping[str, object]) -> object:
    return looked_up(values, *re.findall(r"[^.\[\]]+", reference))


def _filled(command: str, values: Mapping[str, object]) -> str:
    def text(found: re.Match[str]) -> str:
        value = _value(found[1], values)
        if isinstance(value, dict):
            return " ".join(f"--{key} {shlex.quote(str(item))}" for key, item in value.items())
        return UNKNOWN_WORD if value is None or isinstance(value, list) else str(value)

    return re.sub(r"\$\{([^}]+)\}", text, command)
