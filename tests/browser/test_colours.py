"""Charts and diagrams follow the colours of the page that shows them, whatever the reader's system prefers."""

import base64
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from sites import Project

EXAMPLES = Path(__file__).parents[2] / "models"
TOGGLE = [
    {"scheme": "default", "toggle": {"icon": "material/weather-night", "name": "To dark"}},
    {"scheme": "slate", "toggle": {"icon": "material/weather-sunny", "name": "To light"}},
]
THEMES = {
    "material": {"name": "material", "font": False},
    "toggle": {"name": "material", "font": False, "palette": TOGGLE},
    "slate": {"name": "material", "font": False, "palette": {"scheme": "slate"}},
    "mkdocs": {"name": "mkdocs", "highlightjs": False},
    "mkdocs-dark": {"name": "mkdocs", "highlightjs": False, "color_mode": "dark"},
    "readthedocs": {"name": "readthedocs", "highlightjs": False},
}
# A page cannot look into an <img>, so a screenshot is read back. Most of it is the page's own colour.
LIGHTNESS = """async (url) => {
  const image = new Image();
  image.src = url;
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, image.width, image.height);
  const all = [];
  for (let at = 0; at < data.length; at += 4) all.push((data[at] + data[at + 1] + data[at + 2]) / 3);
  const paper = Float32Array.from(all).sort()[all.length >> 1];
  return [paper, all.filter((value) => Math.abs(value - paper) > 150).length];
}"""


@pytest.fixture(scope="module")
def built(browser, tmp_path_factory):
    """The folder that holds one small site in each theme, and a shareable card."""
    project = Project(tmp_path_factory.mktemp("themes"))
    model = project.write("models/iris.onnx", (EXAMPLES / "iris_mlp.onnx").read_bytes())
    config = yaml.safe_load(project.config.read_text())
    for name, theme in THEMES.items():
        project.write("mkdocs.yml", yaml.safe_dump(config | {"theme": theme}))
        project.build("-d", project.root / name)
    inspect = [sys.executable, "-m", "autodoc_gen", "inspect", model]
    subprocess.run([*inspect, "--out-html", project.root / "card.html", "--with-plots"], check=True, timeout=120)
    return project.root


@pytest.fixture
def visit(browser):
    """Opens a file for a reader whose system prefers light or dark."""
    contexts = []

    def open_file(path, system):
        contexts.append(browser.new_context(color_scheme=system, device_scale_factor=2, offline=True))
        page = contexts[-1].new_page()
        page.goto(path.as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()


def assert_legible(page, selector, paper):
    """Text differs from the paper by more than 150 of 255. The lines and marks of these pictures do not."""
    picture = page.locator(f"{selector} >> visible=true").first
    url = f"data:image/png;base64,{base64.b64encode(picture.screenshot()).decode()}"
    lightness, inked_pixels = page.evaluate(LIGHTNESS, url)
    assert ("light" if lightness > 128 else "dark") == paper
    assert inked_pixels > 500


@pytest.mark.parametrize(
    ("theme", "system", "paper"),
    [
        ("material", "dark", "light"),
        ("toggle", "dark", "light"),
        ("slate", "light", "dark"),
        ("mkdocs", "dark", "light"),
        ("mkdocs-dark", "light", "dark"),
        ("readthedocs", "dark", "light"),
    ],
)
def test_against_the_systems_preference(built, visit, theme, system, paper):
    assert_legible(visit(built / theme / "models/index.html", system), 'img[src$="catalog.svg"]', paper)
    assert_legible(visit(built / theme / "models/iris/index.html", system), 'img[src$="architecture.svg"]', paper)
    assert_legible(visit(built / theme / "models/iris/graph/index.html", system), ".ad-stage:has(svg)", paper)


def test_after_the_toggle(built, visit):
    page = visit(built / "toggle/models/index.html", "light")
    page.get_by_title("To dark").click()
    page.wait_for_selector('body[data-md-color-scheme="slate"]')
    assert_legible(page, 'img[src$="catalog.svg"]', "dark")


@pytest.mark.parametrize("system", ["light", "dark"])
def test_on_a_shareable_card(built, visit, system):
    assert_legible(visit(built / "card.html", system), ".ad-diagram img", system)
