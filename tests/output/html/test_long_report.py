"""Dozens of findings and many classes, in real browsers."""

import base64
import io
import re

import pytest
from marionette_driver import Wait
from playwright.sync_api import expect
from pypdf import PdfReader

from leakcheck.output.html import page as draw
from leakcheck.output.html import render

FILE = "experiments/credit_scoring/train_3.py"
TWO_FAULTS = """
    from sklearn.datasets import load_wine
    from sklearn.decomposition import PCA
    from sklearn.model_selection import cross_val_score
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X, y = load_wine(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    X = PCA(3).fit_transform(X)
    print(cross_val_score(SVC(), X, y))
"""


@pytest.fixture(scope="module")
def html(long_report):
    return render(long_report)


def places(page):
    return page.locator(".finding:visible > .heading .place").all_inner_texts()


def assert_whole_on_one_sheet(pdf, labels, counts):
    texts = (re.sub(r"\s", "", sheet.extract_text()) for sheet in PdfReader(io.BytesIO(pdf)).pages)
    text = next(text for text in texts if "Confusionmatrix" in text)
    assert len(labels) == 26
    for label, row in zip(labels, counts, strict=True):
        assert label.replace(" ", "") + "".join(map(str, row)) in text


def test_a_reviewer_narrows_to_one_file(visit, html):
    page = visit(html, java_script_enabled=False)
    assert len(places(page)) == 24
    page.select_option("select", f"{FILE} (5)")
    assert places(page) == [FILE, f"{FILE}:10", f"{FILE}:11"]
    assert page.is_visible("#notes h2")
    page.check("#rule-fit-before-split")
    assert places(page) == [FILE, f"{FILE}:10"]
    assert not page.is_visible("#notes h2") and not page.is_visible(".no-match")
    page.check("#severity-note")
    assert places(page) == [] and page.is_visible(".no-match")


def test_fill_statistics_share_a_card_and_each_has_its_link(visit, html, long_report):
    page = visit(html)
    card = page.locator(".finding").first
    assert card.locator("h3").inner_text().startswith("3 fill statistics learn")
    assert card.locator(".fault .line").all_inner_texts() == ["7", "8", "9"]
    links = page.locator(".link").evaluate_all("all => all.map(link => link.hash)")
    assert sorted(links) == sorted(f"#finding-{f.fingerprint}" for f in long_report.findings)
    card.locator(".link").last.click()
    assert "line 9" in page.inner_text(":target")


def test_a_link_opens_its_finding_after_another_is_fixed(visit, project):
    project.write({"train.py": TWO_FAULTS})
    before = visit(render(project.check()))
    link = before.locator(".finding:has(h3:has-text('PCA')) .link").evaluate("link => link.href")
    project.edit("train.py", "X = StandardScaler().fit_transform(X)\n", "")
    after = visit(render(project.check()))
    after.goto(link)
    assert after.locator(".finding").count() == 1
    assert "PCA" in after.inner_text(":target h3")


def test_a_pasted_link_shows_its_finding_until_another_file_is_chosen(visit, html, long_report):
    page = visit(html)
    page.focus("select")
    page.keyboard.press("End")
    page.goto(f"{page.url}#finding-{long_report.findings[1].fingerprint}")
    expect(page.locator(":target")).to_be_in_viewport()
    page.focus("select")
    page.keyboard.press("ArrowUp")
    expect(page.locator(":target")).to_be_hidden()


def test_the_curve_fills_its_box_and_marks_the_cut(visit, html):
    figure = visit(html).locator("figure", has_text="by threshold")
    assert "cut in use: 0.018" in figure.inner_text()
    first, _, last = map(float, figure.locator("text").all_text_contents()[3:])
    assert 0 <= first < last < 0.05
    span, cut = (
        figure.locator(f".curve .{part}").evaluate("line => line.getBoundingClientRect()")
        for part in ("recall", "cut")
    )
    position = (cut["x"] + cut["width"] / 2 - span["x"]) / span["width"]
    assert position == pytest.approx((0.018 - first) / (last - first), abs=0.02)


@pytest.mark.parametrize("times", [1, 9])
def test_26_classes_print_whole_on_one_a4_page(visit, long_report, layout_faults, times):
    report = long_report.to_dict() | {"findings": [], "models": []}
    labels, counts = report["evaluations"][0]["confusion"].values()
    counts[:] = [[count * times for count in row] for row in counts]
    page = visit(draw(report), width=718)  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate(layout_faults) == []
    margins = dict.fromkeys(("top", "right", "bottom", "left"), "1cm")
    assert_whole_on_one_sheet(page.pdf(format="A4", margin=margins), labels, counts)


def test_on_a_phone_a_wide_matrix_lists_each_cell_with_its_class(visit, html, long_report):
    labels, counts = long_report.evaluations[0].confusion
    row = visit(html, width=320).locator(".confusion tbody tr").first
    named = "cells => cells.map(td => getComputedStyle(td, '::before').content + td.innerText)"
    assert row.locator("td:visible").evaluate_all(named) == [
        f'"{label}: "{count}' for label, count in zip(labels, counts[0], strict=True) if count
    ]


def test_it_works_in_firefox(firefox, html, long_report, layout_faults, tmp_path):
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    # Firefox's window cannot be as narrow as a phone, but a frame can.
    frame = '<iframe src="report.html" width="320" height="600"></iframe>'
    (tmp_path / "phone.html").write_text(frame)

    def click(selector):
        firefox.find_element("css selector", selector).click()

    def wait_for_files(*expected):
        script = """return [...document.querySelectorAll(".finding")]
            .filter(card => card.checkVisibility()).map(card => card.dataset.file)"""
        Wait(firefox, timeout=10).until(lambda _: firefox.execute_script(script) == [*expected])

    firefox.navigate((tmp_path / "report.html").as_uri())
    assert firefox.execute_script(f"return ({layout_faults})()") == []
    click("#file-4")
    wait_for_files("4", "4", "4")
    click(".ranking a")
    wait_for_files("1", "4", "4", "4")
    click("#severity-warning")
    wait_for_files("4", "4")
    a4 = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
    pdf = firefox._send_message("WebDriver:Print", a4, key="value")  # it has no method of its own
    assert_whole_on_one_sheet(base64.b64decode(pdf), *long_report.evaluations[0].confusion)
    firefox.navigate((tmp_path / "phone.html").as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script(f"return ({layout_faults})()") == []
