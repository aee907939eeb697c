"""The catalog page of the example site."""

ROWS = "[data-catalog] tbody tr:visible"


def test_entries_sort_and_open(page, expect):
    page.goto("")
    page.locator(".md-tabs").get_by_role("link", name="Models").click()
    rows = page.locator(ROWS)
    expect(rows).to_have_count(5)
    heading = page.get_by_role("button", name="Parameters")
    heading.click()
    expect(rows.last).to_contain_text("Iris MLP")  # 67 would come after 133 k if they were sorted as text
    heading.click()
    expect(rows.first).to_contain_text("Iris MLP")
    rows.filter(has_text="ResNet-8").get_by_role("button").click()
    expect(rows).to_have_count(8)


def test_a_filter_opens_the_variant_that_passes_and_outlasts_a_reload(page, expect):
    page.goto("models/")
    page.get_by_label("Filter models").fill("resnet int8")
    page.reload()
    files = page.locator(f"{ROWS}.ad-file")
    expect(files).to_have_count(1)  # and not the uint8 one
    files.get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text("ResNet-8 (int8)")


def test_task_and_quality_narrow_the_list(page, expect):
    page.goto("models/")
    page.get_by_label("Task").select_option("image-classification")
    expect(page.locator(".ad-count")).to_have_text("2 of 5 models")
    page.get_by_label("Quality from").fill("98")
    expect(page.locator(ROWS)).to_have_count(1)
    expect(page.locator(ROWS)).to_contain_text("ResNet-8")
