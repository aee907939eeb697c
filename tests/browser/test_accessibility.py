"""axe-core on each kind of page, in both colour schemes."""

import os
from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PAGES = ["", "resnet8---all/", "resnet8_int8/", "resnet8/operators/", "resnet8/graph/", "resnet8/quantization/"]
PAGES += ["resnet8/try/", "tickets--model/try/", "iris_mlp/try/", "tickets--model/quality/", "shapes--model/"]
PAGES += ["resnet8_uint8/hardware/", "digit_decoder/hardware/", "resnet8/compare/"]
PAGES += ["resnet8_int8/graph/?colour=error&find=conv#node=/stem/Conv"]
CHECK = """async () => {
  document.querySelectorAll("article details").forEach((fold) => { fold.open = true; });
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const { violations } = await axe.run("article", { resultTypes: ["violations"] });
  return violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id} (${each.nodes.length}): ${each.nodes[0].html} ${each.nodes[0].failureSummary}`);
}"""


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_nothing_serious_is_found(page, scheme, width):
    if not AXE.exists():
        (pytest.fail if os.environ.get("AUTODOC_REQUIRE_NODE") else pytest.skip)("axe-core is not installed")
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 900})
    found = {}
    for address in PAGES:
        page.goto(f"models/{address}", wait_until="networkidle")
        page.add_script_tag(path=AXE)
        if problems := page.evaluate(CHECK):
            found[address] = problems
    assert not found, "\n".join(f"{address}: {each}" for address, problems in found.items() for each in problems)
