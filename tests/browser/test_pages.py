import re
import time
from urllib.parse import urldefrag

from nets import Net
from sites import Project

ROWS = "[data-pager] tbody tr"


def test_nodes_sort_filter_and_page(page, expect):
    page.goto("models/digit_decoder/operators/")
    rows, pager = page.locator(ROWS), page.locator("[data-pager]")
    expect(rows).to_have_count(50)
    pager.get_by_role("button", name="Next").click()
    expect(rows.first.locator("td").first).to_have_text("51")
    pager.get_by_role("button", name="MACs").click()
    expect(rows.first).to_contain_text("655 k")  # 64 tokens × 64 × 160
    page.get_by_label("Filter nodes").fill("no such node")
    expect(pager.locator(".ad-count")).to_have_text("0 nodes")
    page.goto("models/resnet8/operators/")
    page.get_by_label("Filter nodes").fill("conv kernel_shape=[1,")
    expect(rows).to_have_count(2)  # the two projections
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text().count(",Conv,") == 9
    assert download.value.suggested_filename == "resnet8-nodes.csv"


def test_every_link_and_image_of_a_model_leads_somewhere(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("models/resnet8_int8/")
    tabs = page.locator(".ad-tabs a").evaluate_all("links => links.map(link => link.href)")
    targets = set()
    for tab in tabs:
        page.goto(tab)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), tab
        targets |= set(
            page.locator("article a:not(svg *), article img").evaluate_all("all => all.map(x => x.href ?? x.src)")
        )
    assert len(tabs) >= 4
    for target in {urldefrag(target).url for target in targets if target.startswith("http://127.0.0.1")}:
        assert target.startswith(site) and page.request.get(target).ok, target


def test_ten_thousand_nodes_stay_quick_even_from_a_file(page, expect, tmp_path):
    net = Net()
    x = net.input("x", [1, 4])
    for number in range(10_000):
        x = net.Abs(x, name=f"step{number}")
    project = Project(tmp_path)
    project.write("models/long.onnx", net.model(x))
    project.build("--strict")
    start = time.monotonic()
    page.goto(f"{(tmp_path / 'site/models/long/operators/index.html').as_uri()}#node=step9000")
    expect(page.locator("tr.ad-current")).to_contain_text("step9000")
    expect(page.locator(ROWS)).to_have_count(50)
    for _ in range(2):
        page.get_by_role("button", name="Node and block").click()
    expect(page.locator(ROWS).first).to_contain_text("step9999")
    page.get_by_label("Filter nodes").fill("step123")
    expect(page.locator(ROWS)).to_have_count(1 + 10)
    assert time.monotonic() - start < 10
    page.locator(ROWS).first.get_by_role("link").click()
    expect(page).to_have_url(re.compile(r"graph/index\.html#node=step1239$"))
    expect(page.locator(".ad-stage .ad-current")).to_be_visible()

    start = time.monotonic()
    page.get_by_label("Colour by").select_option("FLOPs")
    page.get_by_label("Find a node").press_sequentially("step7777")
    page.keyboard.press("Enter")
    expect(page.locator(".ad-stage .ad-current title")).to_have_text("step7777")
    assert time.monotonic() - start < 5
