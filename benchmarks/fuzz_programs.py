"""Seeded programs that parse but make no sense, and damaged copies of programs that do."""

from __future__ import annotations

import ast
import inspect
import keyword
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from leakcheck.flow.operations import dispatch
from leakcheck.flow.program import trace_groups
from leakcheck.flow.running import handlers
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Run
from leakcheck.libraries.loading import load
from leakcheck.project.workspace import Workspace

FILES = {
    "data.csv": "id,a,b,day,label\n"
    + "".join(f"{i},{i % 7}.5,k{i % 3},2024-01-{i % 28 + 1:02},{i % 2}\n" for i in range(60)),
    "settings.json": '{"a": [1, null, {"b": 1e999}], "label": "a", "test_size": 0.2}',
    "helper.py": "def same(value=None, *rest, **options):\n    return value\n",
}
PRELUDE = """\
import helper, pandas, numpy, sklearn, torch, keras, pathlib, polars, pyspark
table = pandas.read_csv('data.csv')
absent = pandas.read_csv('absent.csv')
X, y = table.drop(columns='label'), table['label']
X_train, X_test, y_train, y_test = sklearn.train_test_split(X, y)
array = X.values
transformer = sklearn.preprocessing.StandardScaler()
estimator = sklearn.linear_model.LogisticRegression().fit(X_train, y_train)
predicted = estimator.predict(X_test)
score = sklearn.metrics.f1_score(y_test, predicted)
network = keras.Sequential([keras.layers.Dense(1)])
text, path, size = 'a b', pathlib.Path('data.csv'), len(table)
items, options, row = [table, 'a'], {'a': y, 'b': 1}, table.iloc[0]
class Own(torch.nn.Module):
    def forward(self, x): return x
    def __getitem__(self, i): return X[i], y[i]
    def __len__(self): return size
own = Own()
"""
NAMES = (
    "table table absent X y X_train X_test y_train y_test array transformer estimator predicted "
    "score network text path size items options row own Own unknown helper"
).split()
LITERALS = r"""
    0 ; 1 ; -1 ; 2 ; 5 ; 100 ; 0.2 ; 0.0 ; -0.5 ; 1e999 ; -1e999 ; 1e308 ; 1j ; float('nan')
    99999999999999999999999999999999999 ; True ; False ; None ; ... ; b'a' ; '' ; 'a' ; 'b'
    'label' ; 'day' ; 'columns' ; 'index' ; 'mean' ; 'data.csv' ; 'settings.json' ; 'out.csv'
    '(' ; '{' ; '{0.a}{9}' ; '%s%' ; '\0' ; '\ud800' ; 'a > 1' ; 'label ~ a +' ; '--a' ; '*' ; '.'
    'train[:80%]' ; '²' ; [] ; () ; {} ; [[]] ; [None] ; ['a', 'b'] ; [0, 1] ; [0.8, 0.2] ; ('a',)
    [('a',)] ; [('a', transformer), ('b', estimator)] ; [('a', transformer, ['a'])] ; {'a': 'b'}
    {1: []} ; {'a': {}} ; [X, y] ; [X_train, X_test] ; (X_test, y_test) ; [(X_test, y_test)]
    range(size) ; range(3) ; slice(1, 2) ; slice([], {}) ; (lambda: 0) ; (lambda v: v) ; len ; int
    (lambda *v: v) ; helper.same ; numpy.mean ; table.columns ; table.index ; table.a > 1
    table[[]] ; absent.a ; X.mean() ; f'{unknown}a' ; [v for v in unknown] ; int(size * 0.8)
    table.iterrows() ; table.dtypes ; table.a.dtype ; polars.col('a') ; estimator.fit
    absent.columns ; own.forward ; functools.partial(len, a=1)
"""
ATOMS = [atom.strip() for atom in re.split(r" ; |\n", LITERALS.strip())]
BINARY = [*"+ - * / // % ** @ & | ^ << >> and or == != < <= > >= is in".split(), "not in", "is not"]
# E is an expression, C a declared call, T a target, N a name, O an operator and B a block.
EXPRESSIONS = [
    *("(E O E)", "(E O E)", "(E O E)", "(-E)", "(~E)", "(not E)", "(+E)", "(E < E < E)"),
    *("(E if E else E)", "N[E]", "N[E]", "N[E:E]", "N[:E]", "N[E::E]", "N[E, E]", "N[:, E]"),
    *("N.loc[E, E]", "N.iloc[E:, :E]", "N.loc[E]", "N.iloc[E]", "N.a", "N(E)", "N(*E, **E)"),
    *("[E, *E]", "(E, E)", "{E, E}", "{E: E, **(E)}", "(lambda v, w=E: E)", "(v := E)"),
    *("[E for T in E if E]", "(E for v in E for w in E)", "{E: E for v, w in E}"),
    *("{E for v in E}", "f'{N!r:>{N}}{N}'", "(await (E))", "(yield E)", "(yield from E)"),
]
STATEMENTS = [
    *("T = E", "T = E", "T = T = E", "N += E", "N[E] -= E", "N.a *= E", "v: int = E", "w: int"),
    *("del N[E], N.a, N", "assert E, E", "pass", "import a.b as v", "from . import v"),
    *("from helper import *", "from sklearn.metrics import *", "N.columns = E", "N.append(E)"),
    *("if E:B\nelif E:B\nelse:B", "if own.a:B\n    raise E from E", "if own.a:B\n    return E"),
    *("for T in E:B\nelse:B", "for v in range(E):B", "for v in E:B\n    if E: continue"),
    *("for v, w in C:B", "while E:B\n    if E: break", "async for T in E:B", "with E as T:B"),
    *("async with E:B", "try:B\nexcept E as v:B\nelse:B\nfinally:B", "try:B\nexcept* E:B"),
    "def f(v, /, w=E, *a, k=E, **b):B\n    return E\nv = f(E, k=E)",
    "@E\nasync def f(v):\n    global w\n    nonlocal vB",
    "class K(E, metaclass=E):\n    a: int = E\n    def __init__(self, v):\n        self.a = E\n"
    "        super().__init__(E)\n    @property\n    def b(self): return E\nown = K(E)",
    "class K(E):\n    def fit(self, v, w): return E\n    def predict(self, v): return E\n"
    "    def __getitem__(self, v): return E\n    def __call__(self, v): return E\nestimator = K()",
    "match E:\n    case 1 | None: v = E\n    case [v, *w] if E: pass\n    case 'a': v = E\n"
    "    case {'a': v, **w}: pass\n    case Own(v, a=w): pass\n    case _: v = E",
    *("estimator.fit(E, E)", "estimator.fit(N, y_train).score(N, N)", "v = N.predict(E)"),
    "score = sklearn.metrics.f1_score(N, estimator.predict(N))",
]
TARGETS = ["N", "N", "v", "v, w", "[v, *w]", "()", "N[E]", "N.a", "N.loc[E, E]", "N.iloc[:, E]"]


def _source_of(handler: handlers.Handler) -> Callable[..., object]:
    inner = inspect.unwrap(handler)
    return inner.func if isinstance(inner, partial) else inner


@cache
def words_of(handler: handlers.Handler) -> list[str]:
    """The quoted words in a handler: its keywords and the values that it looks for."""
    quoted = re.findall(r'"(\w+)"', inspect.getsource(_source_of(handler)))
    return sorted({"axis", "inplace", "random_state", *quoted})


@cache
def words_near(handler: handlers.Handler) -> list[str]:
    source = Path(inspect.getfile(_source_of(handler))).read_text(encoding="utf-8")
    return sorted({*re.findall(r'"(\w+)"', source), *words_of(handler)})


def _functions() -> dict[str, handlers.Handler]:
    load()
    found = {
        f"{package}.{key.replace('*', member)}": meaning.handler
        for package in {*handlers.FUNCTIONS, *handlers.UNREAD}
        for key, meaning in handlers.functions_of(package).items()
        for member in ("Other", "other", "upper")
    }
    return dict(sorted(found.items()))


def _imported(dotted: str) -> str:
    package, _, rest = dotted.partition(".")
    return rest if package == "builtins" else dotted


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _parsed(expression: str) -> ast.expr:
    try:
        return ast.parse(expression, mode="eval").body
    except SyntaxError:  # a slice or a starred value cannot stand alone
        return ast.Name("unknown")


def _interpreter_after(source: str, folder: Path) -> Run:
    runs, script = [], folder / "train.py"
    script.write_text(f"{source}import fuzz\nfuzz.probe()\n", encoding="utf-8")
    probe = handlers.Meaning(lambda site: runs.append(site.run))
    trace_groups(
        [script], Workspace(folder), lambda *_: None, calls=OwnCalls({"fuzz.probe": probe})
    )
    return runs[0]


class Programs:
    """Writes programs for a folder that holds `FILES`. Declarations take turns: none is missed."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.random = random.Random(seed)
        self.functions = _functions()
        packages = sorted({name.partition(".")[0] for name in self.functions} - {"builtins"})
        self.prelude = f"import {', '.join(packages)}\n{PRELUDE}"
        members = handlers.METHODS | handlers.PROPERTIES
        self.members = sorted((key, meaning.handler) for key, meaning in members.items())
        self.makers = self._makers(_interpreter_after(self.prelude, folder))
        self.names = list(NAMES)
        self._turns = self._in_turn()

    def _makers(self, run: Run) -> dict[str, list[str]]:
        """Expressions that give a value of each kind, found by trying them."""
        makers: dict[str, list[str]] = defaultdict(list)

        def learn(expression: str) -> None:
            try:
                value = run.evaluate(_parsed(expression))
            except Exception:  # finding these is the programs' job
                return
            for kind in dispatch._kinds(value):
                makers[kind].append(expression)

        calls = (f"{_imported(name)}({a})" for name in self.functions for a in ("X", "'data.csv'"))
        for expression in (*calls, *NAMES, *ATOMS, "pyspark.sql.SparkSession.builder"):
            learn(expression)
        for (kind, name), _ in self.members:
            if makers[kind] and _is_name(name):
                arguments = "('a')" if (kind, name) in handlers.METHODS else ""
                learn(f"({min(makers[kind], key=len)}).{name}{arguments}")
        for name in NAMES:
            makers[name] += [name] * (len(makers[name]) + 1)
        return makers

    def _in_turn(self) -> Iterator[Callable[[int], str]]:
        turns = [lambda depth, n=name: self._function(n, depth) for name in self.functions]
        turns += [lambda depth, m=member: self._member(*m, depth) for member in self.members]
        while True:
            yield from self.random.sample(turns, len(turns))

    def _function(self, name: str, depth: int) -> str:
        return _imported(name) + self._arguments(self.functions[name], depth)

    def _member(self, key: tuple[str, str], handler: handlers.Handler, depth: int) -> str:
        kind, name = key
        receiver = self.random.choice(self.makers[kind] or self.names)
        if self.random.random() < (0.2 if depth else 0.7):
            receiver = self.random.choice(self.names[-3:])
        member = f"({receiver}).{name if _is_name(name) else 'other'}"
        return member + self._arguments(handler, depth) if key in handlers.METHODS else member

    def _arguments(self, handler: handlers.Handler, depth: int) -> str:
        pick = self.random.choice

        def word() -> str:
            return pick(pick([words_of, words_of, words_near])(handler))

        def value() -> str:
            return repr(word()) if self.random.random() < 0.1 else self.expression(depth - 1)

        given = [value() for _ in range(pick([0, 1, 1, 1, 2, 2, 3, 5]))]
        keywords = dict.fromkeys(word() for _ in range(pick([0, 0, 1, 2, 4])))
        given += [f"{name}={value()}" for name in keywords if _is_name(name)]
        return f"({', '.join(given)})"

    def expression(self, depth: int) -> str:
        pick, chance = self.random.choice, self.random.random()
        if depth > 0 and chance < 0.25:
            return self._filled(pick(EXPRESSIONS) if chance < 0.2 else "C", depth - 1)
        if chance < 0.3:
            return pick(pick([found for found in self.makers.values() if found]))
        return pick(self.names) if chance < 0.65 else f"({pick(ATOMS)})"

    def statement(self, depth: int) -> str:
        chance = self.random.random()
        if chance < 0.4:
            return self._filled(self.random.choice(STATEMENTS), depth)
        line = f"v{len(self.names)} = {self._filled('C' if chance < 0.85 else 'E', depth)}"
        self.names.append(f"v{len(self.names)}")
        return line

    def _filled(self, template: str, depth: int) -> str:
        pick = self.random.choice

        def block() -> str:
            lines = [self.statement(depth - 1) for _ in range(2)] if depth > 0 else ["pass"]
            return "".join(f"\n{line}" for line in lines).replace("\n", "\n    ")

        fill = {
            "E": lambda: self.expression(depth),
            "C": lambda: next(self._turns)(depth),
            "T": lambda: self._filled(pick(TARGETS), depth),
            "N": lambda: pick(pick([self.names, [*self.names[-4:], "v", "w"]])),
            "O": lambda: pick(BINARY),
            "B": block,
        }
        return re.sub(r"\b[ECTNO]\b|B$|B(?=\n)", lambda found: fill[found[0]](), template)

    def generated(self) -> str:
        self.names = list(NAMES)
        return self.prelude + "".join(f"{self.statement(2)}\n" for _ in range(25))

    def repeated(self) -> str:
        """One call that is fed its own result again and again, in case something doubles."""
        pick = self.random.choice
        self.names = ["v", "[v, v]", "v", "(v, v)", "v", "v"]
        step = self._filled(pick(["C", "C", "C", "(N O N)", pick(EXPRESSIONS)]), 0)
        self.names = list(NAMES)
        first = pick([self.expression(0), "table", "X[['a', 'b']]", "y"])
        last = "estimator.fit(v, v).score(table[v], X[v])"
        return f"{self.prelude}v = {first}\n" + f"v = {step}\n" * 40 + last

    def _misname(self, node: ast.AST) -> None:
        """Call other declared methods now and then, and often read the table that is there."""
        chance = self.random.random()
        if isinstance(node, ast.Attribute) and chance < 0.03:
            (_, name), _ = self.random.choice(self.members)
            node.attr = name if _is_name(name) else "other"
        elif isinstance(node, ast.Constant) and str(node.value).endswith(".csv") and chance < 0.5:
            node.value = "data.csv"

    def mutated(self, source: str) -> str:
        """The program with some of its expressions, arguments and statements changed."""
        tree, pick = ast.parse(source), self.random.choice
        lists, slots = [], []
        for node in ast.walk(tree):
            self._misname(node)
            for field, child in ast.iter_fields(node):
                if field in ("body", "args", "keywords", "elts") and isinstance(child, list):
                    lists.append(child)
                elif isinstance(child, ast.expr) and not isinstance(node, ast.FormattedValue):
                    if isinstance(getattr(child, "ctx", ast.Load()), ast.Load):
                        slots.append((node, field))
        changes = 2 + len(slots) // pick([10, 30, 100]) if slots else 0
        texts = [pick([ast.unparse(getattr(*pick(slots))), pick(ATOMS)]) for _ in range(changes)]
        for text in texts:
            donor, items = _parsed(text), pick(lists)
            if pick([0, 1]) or not items:
                setattr(*pick(slots), donor)
                continue
            index = self.random.randrange(len(items))
            if isinstance(items[index], ast.expr) and pick([0, 1]):
                items[index] = donor
            elif len(items) > 1 or not isinstance(items[0], ast.stmt):
                moved = items.pop(index)
                if pick([0, 1]):
                    items.insert(self.random.randint(0, len(items)), moved)
        return ast.unparse(tree)
