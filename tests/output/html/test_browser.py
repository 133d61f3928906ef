import pytest
from playwright.sync_api import expect

from leakcheck.output.html import framed, render
from leakcheck.output.html import page as draw

# The lowest contrast between any text and what lies behind it, by the formula of WCAG 2.
LOWEST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = colour => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => c / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("body *")]
    .filter(node => [...node.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
    .map(node => [getComputedStyle(node).color, behind(node)].map(c => luminance(c) + 0.05))
    .map(pair => Math.max(...pair) / Math.min(...pair)));
}"""


@pytest.fixture(scope="module")
def html(deliveries):
    return render(deliveries)


def shown(page, what):
    return page.locator(".finding:visible").evaluate_all(f"all => all.map(f => f.dataset.{what})")


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_the_first_screen_has_the_verdict_the_scores_and_the_costliest_finding(visit, html):
    page = visit(html, java_script_enabled=False)
    assert "cannot be trusted" in page.inner_text("h1")
    assert "as written" in page.inner_text(".scores")
    assert "corrected" in page.inner_text(".scores")
    first = page.locator(".ranking > li").first.bounding_box()
    assert first["y"] + first["height"] <= 800


def test_bars_are_as_long_as_their_figures(visit, html):
    page = visit(html)
    widths = "bars => bars.map(bar => bar.getBBox().width / bar.previousSibling.getBBox().width)"
    figures = list(map(float, page.locator(".cost .figure").all_inner_texts()))
    assert figures
    assert page.locator(".cost .bar").evaluate_all(widths) == pytest.approx(figures, abs=0.011)


def test_filters_need_no_script(visit, html):
    page = visit(html, java_script_enabled=False)
    everything = shown(page, "severity")
    assert everything == sorted(everything, key=lambda severity: severity == "note")
    page.check("#severity-error")
    assert shown(page, "severity") == ["error"] * everything.count("error")
    assert not page.is_visible("#notes")
    page.check("#rule-no-holdout")
    assert shown(page, "rule") == ["no-holdout"]
    assert not page.is_visible(".no-match")
    page.check("#severity-note")
    assert shown(page, "rule") == []
    assert page.is_visible(".no-match")


def test_a_link_shows_its_finding_until_a_filter_is_next_used(visit, html):
    page = visit(html)
    linked = page.locator('[data-rule="no-holdout"]')
    for severity in ("note", "warning"):  # the second time, the address does not change
        page.check("#severity-note")
        page.locator(".stages a", has_text="no-holdout").click()
        expect(linked).to_be_in_viewport()
        linked.locator("h3").click()
        assert linked.is_visible()
        page.click(f"#severity-{severity}")
        expect(linked).to_be_hidden()
        page.click("h1")
        assert set(shown(page, "severity")) == {severity}


def test_the_keyboard_reaches_every_control_and_shows_where_it_is(visit, html):
    page = visit(html)
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "Skip to the verdict"
    assert page.locator(":focus").bounding_box()["x"] >= 0
    page.locator("#summary a").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert set(shown(page, "severity")) == {"error"}
    outline = "getComputedStyle(document.activeElement.parentElement).outlineStyle"
    assert page.evaluate(outline) == "solid"
    assert page.evaluate("[...document.querySelectorAll('a, input')].every(e => e.tabIndex >= 0)")


@pytest.mark.parametrize("width", [320, 768, 1280])
def test_nothing_is_hidden_or_broken_mid_word(visit, html, long_report, layout_faults, width):
    for drawn in (html, render(long_report)):
        page = visit(drawn, width=width)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(layout_faults) == []


def test_large_figures_and_long_names_fit_a_phone(visit, deliveries):
    report = deliveries.to_dict()
    for model in report["models"]:
        model["label"] = model["estimator"] = "long" * 30
        model["score"] |= {"metric": "rmse", "as_written": 123456789.1, "corrected": 987654321.1}
    report["evaluations"][0]["confusion"]["labels"] = ["long" * 30] * 2
    report["evaluations"][0]["classes"][0]["label"] = "long" * 30
    report["verified"][0]["places"][0]["path"] = "long" * 30
    drawn = draw(report)
    for width in (320, 768):
        assert visit(drawn, width=width).evaluate("document.documentElement.scrollWidth") == width


def test_text_is_legible_in_light_and_in_dark(visit, html):
    page = visit(html)
    light = background(page)
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.emulate_media(color_scheme="dark")
    assert background(page) != light
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_print_is_on_white_with_every_finding_and_no_controls(visit, html, deliveries):
    page = visit(html, color_scheme="dark")
    page.check("#severity-note")
    page.emulate_media(media="print")
    assert background(page) == "rgb(255, 255, 255)"
    assert len(shown(page, "rule")) == len(deliveries.findings)
    assert not page.is_visible(".filters")
    assert page.pdf().startswith(b"%PDF")


def test_in_a_notebook_styles_and_links_stay_inside_the_frame(visit, deliveries):
    page = visit(f"<meta charset=utf-8><h1>Notebook</h1>{framed(deliveries)}")
    assert background(page) == "rgba(0, 0, 0, 0)"
    frame = page.frame_locator("iframe")
    frame.locator("nav a", has_text="Models").click()
    assert frame.locator("section:target h2").inner_text() == "Models"
