import ast
import warnings

import pytest

from leakcheck.project.syntax import Unparsable, parse

SAME = [
    ("%matplotlib inline\n!echo don't (\nx = 1", "pass\npass\nx = 1"),
    ("pip install -q torch\ncd ../data\ntime = 1", "pass\npass\ntime = 1"),
    ("if a:\n    !ls \\\n  -l", "if a:\n    pass"),
    ("files = !ls", "files = get_ipython().getoutput()"),
    ("%time x = f(1)", "pass; x = f(1)"),
    ("%timeit -n 1 -r2 f()", "pass; f()"),
    ("x = %time f()", "x = f()"),
    ("%time for i in a: f(i)", "for i in a: f(i)"),
    ("%%time\nx = f()", "x = f()"),
    ("%%time\n  x = f()", "x = f()"),
    ("%run -i ../lib/helpers.py --fast", "from ..lib.helpers import *"),
    ("df.head?\n??np.sum\nx = 1  # why?", "pass\npass\nx = 1"),
    ("%ls\nx = (a\n% b)\ny = '''\n!no\n'''", "pass\nx = a % b\ny = '\\n!no\\n'"),
    ("!ls\nx = a %b\ny = a != b\ntime -= 1", "pass\nx = a % b\ny = a != b\ntime -= 1"),
    ("x = await f()", "x = await f()"),
    ("  x = 1\n  if x:\n      y = 2\nz = 3", "x = 1\nif x:\n    y = 2\nz = 3"),
    (">>> x = 1\n>>> y = 2", "x = 1\ny = 2"),
    ("x\xa0= 1", "x = 1"),
    ("print 'a; b', x,  # c", "print('a; b', x)"),
    ('print"%d" % f(a,\n  b)', "print('%d' % f(a, b))"),
    ("if a: print x; y = 1", "if a: print(x); y = 1"),
    ("print >>log, x\nprint z\nprint(y, end='')", "print(log, x)\nprint(z)\nprint(y, end='')"),
    ("print (a + b) / 2, c\nexec 'x'", "print((a + b) / 2, c)\nexec('x')"),
    ("try: pass\nexcept (A, B), e: raise C, 'x'", "try: pass\nexcept (A, B) as e: raise C; 'x'"),
    ("x = `a` <> 10L + 007 + 1e-05 + 1.05", "x = repr(a) != 10 + 7 + 1e-05 + 1.05"),
    ("f(lambda (a, b): a, async=True)", "f(lambda a, b: a, non_blocking=True)"),
    ("x = ur'a', 'C:\\Users'", "x = 'a', r'C:\\Users'"),
    ("if a:\n\tx = 1\n        y = 2", "if a:\n    x = 1\n    y = 2"),
    ('p = f"{paths["raw"]}/a.csv"', "p = f\"{paths['raw']}/a.csv\""),
    ("print x\ny = f'{t:%H\"%M}'", "print(x)\ny = f'{t:%H\"%M}'"),
]
NEWER = [
    "def f[T: (int, str), *U](x: T): pass",
    "class A[\n  T,\n](B): pass",
    "type Pair[T] = tuple[T, T]",
    "x = f'{'\\n'.join(a)}'",
    "x = f'{\n  a  # why\n}'",
    "x = t'{a}'",
    "try: pass\nexcept KeyError, np.AxisError: pass",
    "lazy import pandas",
]


@pytest.mark.parametrize(("source", "meaning"), SAME)
def test_dialects_keep_their_meaning(source, meaning):
    assert ast.unparse(parse(source)) == ast.unparse(ast.parse(meaning))


@pytest.mark.parametrize("source", [*(source for source, _ in SAME), *NEWER])
def test_the_line_after_keeps_its_number(source):
    last = parse(f"{source}\nlast = 1").body[-1]
    assert (ast.unparse(last), last.lineno) == ("last = 1", source.count("\n") + 2)


@pytest.mark.parametrize("source", ["%time m.fit(X)", "   m.fit(X)", "print m.fit(X)"])
def test_columns_point_into_the_source(source):
    fit = next(node for node in ast.walk(parse(source)) if isinstance(node, ast.Attribute))
    assert source[fit.col_offset : fit.end_col_offset] == "m.fit"


def test_no_warning_escapes():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        parse("x = '\\d'; y = 1if x else 2")
    assert not caught


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("!ls\nx = = 1", "syntax error"),
        ("x = " + "(" * 500 + ")" * 500, "too many nested"),
        ("x = " + "-" * 50_000 + "1", "nested too deeply"),
        ("x = 1" + " + 1" * 50_000, "nested too deeply"),
        ("#" * 5_000_001, "more than 5,000,000 characters"),
        ("x = '\0'", "null bytes"),
    ],
    ids=range(6),
)
def test_what_cannot_be_parsed_says_why(source, reason):
    with pytest.raises(Unparsable, match=reason):
        parse(source)
