"""`leakcheck server`, as an editor uses it."""

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

REFITS = """\
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

X, y = load_wine(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train)
print("😋é"); X_test = scaler.fit_transform(X_test)
model = LogisticRegression().fit(X_train, y_train)
print(model.score(X_test, y_test))
"""


def span(at):
    return at.start.line, at.start.character, at.end.line, at.end.character


@pytest.mark.parametrize("editor", [None, types.ClientCapabilities()], indirect=True)
async def test_an_unsaved_script_is_flagged_fixed_and_cleared(editor):
    uri = editor.open("new.py", REFITS)
    (found,) = await editor.shows(uri, "fit-on-test")
    assert span(found.range) == (9, 23, 9, 51) and "\nhelp: " in found.message
    trace = [step.location.range.start.line for step in found.related_information]
    assert trace == [5, 6, 9, 10, 11]
    assert not await editor.actions(uri, found, only=["source.fixAll"])
    fix, _ = await editor.actions(uri, found)
    editor.apply(fix)
    await editor.shows(uri)
    assert editor.texts[uri] == REFITS.replace("fit_transform(X_test)", "transform(X_test)")
    assert list(editor.root.iterdir()) == []


async def test_a_suppression_keeps_the_indent_and_the_line_ends(editor, early_scaling):
    script = "def train():\n" + "".join(f"\t{line}\n" for line in early_scaling.splitlines())
    script = script.replace("X = StandardScaler().fit_transform(X)", "X = (\nX - X.mean()\n)")
    uri = editor.open("train.py", script.replace("\n", "\r\n"))
    (found,) = await editor.shows(uri, "fit-before-split")
    editor.apply((await editor.actions(uri, found))[-1])
    await editor.shows(uri)
    assert "\r\n\t# leakcheck: ignore[fit-before-split]\r\n\tX = (" in editor.texts[uri]


async def test_a_column_is_suppressed_by_name(leaky_shop, editor):
    uri = editor.open("features.py")
    (found,) = await editor.shows(uri, "leaky-column")
    editor.apply((await editor.actions(uri, found))[-1])
    await editor.shows(uri)
    assert "# leakcheck: ignore[leaky-column: refund]\n" in editor.texts[uri]


async def test_an_edit_to_a_helper_updates_a_closed_script_until_it_is_dropped(project, editor):
    script = REFITS.replace("scaler = StandardScaler()", "from steps import scaler")
    project.write(
        {
            "train.py": script,
            "steps.py": "from sklearn.preprocessing import *\nscaler = Normalizer()\n",
        }
    )
    helper, script = editor.open("steps.py"), editor.uri("train.py")
    await editor.shows(helper)
    editor.replace(helper, "Normalizer", "StandardScaler")
    await editor.shows(script, "fit-on-test")
    editor.close(helper)
    await editor.shows(script)


async def test_a_changed_table_or_setting_is_seen(shop, orders, editor):
    def changed(files):
        shop.write(files)
        events = [types.FileEvent(editor.uri(name), types.FileChangeType.Changed) for name in files]
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(events))

    uri = editor.open("features.py")
    await editor.shows(uri)
    assert [each.method for each in editor.registered] == ["workspace/didChangeWatchedFiles"]
    changed({"data/train.csv": orders().assign(rebate=lambda table: table.refund * 2)})
    await editor.shows(uri, "leaky-column")
    changed({"leakcheck.toml": "ignore = ['leaky-colum']"})
    (refusal,) = await editor.shows(uri, "not-checked")
    assert "did you mean" in refusal.message and refusal.severity == types.DiagnosticSeverity.Error
    changed({"leakcheck.toml": "ignore = ['leaky-column']"})
    await editor.shows(uri)


async def test_notebook_cells_are_checked_in_their_order(editor):
    head, _, tail = REFITS.partition("print(")
    _, first, second = editor.open_notebook("new.ipynb", ["# Wine", head, f"%%time\nprint({tail}"])
    (found,) = await editor.shows(second, "fit-on-test")
    assert span(found.range) == (1, 23, 1, 51)
    assert found.related_information[0].location.uri == first
    assert "new.ipynb:cell 3:3" in (await editor.hover(second, 2, 30)).contents.value
    editor.apply((await editor.actions(second, found))[0])
    await editor.shows(second)
    editor.replace(second, "scaler.transform", "scaler.fit_transform")
    await editor.shows(second, "fit-on-test")
    removal = types.NotebookDocumentCellChangeStructure(
        types.NotebookCellArrayChange(2, 1), did_close=[types.TextDocumentIdentifier(second)]
    )
    editor.change_cells(editor.uri("new.ipynb"), structure=removal)
    await editor.shows(second)


async def test_a_saved_cell_keeps_its_output_until_it_is_edited(project, editor):
    source = REFITS.replace("scaler.fit_transform(X_test)", "scaler.transform(X_test)")
    head, _, tail = source.partition("model =")
    cell = {"cell_type": "code", "source": head, "execution_count": 9, "outputs": []}
    project.write({"a.ipynb": [cell, (f"model ={tail}", "0.97")]})
    project.write({"leakcheck.toml": "extend-select = ['stale-notebook']"})
    (saved,) = project.check().findings
    cells = editor.open_notebook("a.ipynb", [head, f"model ={tail}"])
    await editor.shows(cells[saved.place.cell - 1], "stale-notebook")
    editor.replace(cells[0], "random_state=0", "random_state=1")
    await editor.shows(cells[saved.place.cell - 1])


async def test_jupyterlabs_copy_of_a_notebook_finds_the_real_ones_files(leaky_shop, editor):
    script = (leaky_shop.root / "train.py").read_text()
    (leaky_shop.root / "train.py").unlink()
    editor.open(".virtual_documents/a.ipynb", script)
    await editor.shows(editor.uri("features.py"), "leaky-column")


async def test_a_hover_on_a_fit_shows_its_path(editor):
    uri = editor.open("untitled:Untitled-1", REFITS)
    shown = await editor.hover(uri, 10, 30)
    assert span(shown.range) == (10, 8, 10, 50)
    assert "LogisticRegression" in shown.contents.value and "<- fit-on-test" in shown.contents.value
    assert await editor.hover(uri, 0, 3) is None


async def test_what_is_not_known_is_shown_and_can_be_accepted(shop, editor):
    (shop.root / "data/train.csv").unlink()
    uri = editor.open("train.py")
    (listing,) = await editor.shows(uri, "not-checked")
    assert listing.severity == types.DiagnosticSeverity.Information and "absent" in listing.message
    editor.apply(*await editor.actions(uri, listing))
    await editor.shows(uri)
    editor.replace(uri, "import pandas", "import (pandas")
    (broken,) = await editor.shows(uri, "not-checked")
    assert not await editor.actions(uri, broken)


async def test_odd_characters_and_encodings_move_no_edit(editor):
    uri = editor.open("a.py", f"# coding: latin-1\n\f\ns = 'é\u2028'\n{REFITS}".replace("😋", ""))
    (found,) = await editor.shows(uri, "fit-on-test")
    assert span(found.range) == (12, 21, 12, 49)
    editor.replace(uri, "fit_transform(X_test)", "transform(X_test)")
    await editor.shows(uri)


async def test_excluded_and_installed_files_are_left_alone(project, editor):
    project.write({"leakcheck.toml": "exclude = ['old/']"})
    installed = editor.open(".venv/site-packages/a.py", REFITS)
    await editor.shows(editor.open("old/a.py", REFITS))
    assert installed not in editor.client.diagnostics
