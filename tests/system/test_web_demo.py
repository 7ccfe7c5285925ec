"""Everyday jobs on the demo's events, in a real Chromium."""

import re
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

from collector.demo import EVENTS as DEMO
from examples.chain import MODEL_SQL
from tests.support.page import (
    address,
    card,
    downloaded,
    downloaded_rows,
    enter,
    expect,
    head,
    linger,
    open_tab,
    region,
    row,
)

pytestmark = pytest.mark.slow

CUSTOMERS = {"namespace": "file", "name": "/lake/raw/customers"}
REVENUE = {"namespace": "file", "name": "/lake/report/country_revenue"}
SPEND = {"namespace": "postgres://crm:5432", "name": "crm.raw.spend"}
MODEL = {"namespace": "postgres://crm:5432", "name": "crm.marts.best_customers"}


@pytest.fixture(scope="module")
def demo(collector):
    assert collector.run("import", DEMO).returncode == 0
    collector.settle()


@pytest.fixture
def page(stranger, demo):
    return stranger


# First, while the collector is still empty.
def test_a_home_page_left_open_during_an_import_ends_as_a_reload_does(stranger, request):
    stranger.goto("/")
    expect(stranger.get_by_text("--conf spark.openlineage.transport.url")).to_be_visible()
    request.getfixturevalue("demo")
    reloaded = stranger.context.new_page()
    reloaded.goto("/")
    expect(region(reloaded, "Most depended on")).to_contain_text("reaches")
    expect(reloaded.locator(".loading")).to_have_count(0)
    expect(stranger.locator("main")).to_have_text(reloaded.locator("main").text_content())


def test_an_impacts_csv_holds_what_the_screen_shows(page):
    page.goto(address(CUSTOMERS, column="email", tab="impact"))
    rows = downloaded_rows(page)
    for kind, title in (("table", "Tables"), ("rows", "All rows of"), ("column", "Columns")):
        listed = [item for item in rows if item["kind"] == kind]
        texts = [rf"{item['name']}\.?{item['column']} (maybe )?{item['effect']}" for item in listed]
        if (more := region(page, title).get_by_role("button")).count():
            more.click()
        expect(region(page, title).get_by_role("listitem")).to_have_count(len(listed))
        assert all(re.search(text, region(page, title).text_content()) for text in texts)
    expect(region(page, "All rows of")).to_contain_text("shop.customer_value influence")
    owners = {item["name"]: item["owns"] for item in rows if item["kind"] == "owner"}
    expect(region(page, "Whom to tell").locator(".name")).to_have_text(list(owners))
    assert "crm.best_customers" in owners["team:marketing"]
    exposure = region(page, "Exposures").get_by_role("link", name="loyalty_dashboard")
    expect(exposure).to_have_attribute("href", "https://bi.example.com/loyalty")


def test_the_steps_behind_a_column_show_their_formulas(page):
    page.goto(address(REVENUE, column="revenue"))
    expect(region(page, "Comes from")).to_contain_text("sum(")
    expect(region(page, "Steps before that")).to_contain_text("discount")

    page.goto(address({"namespace": "kafka://broker:9092", "name": "spend"}, column="revenue"))
    expect(region(page, "Comes from")).to_contain_text("The value is copied unchanged.")


def test_following_a_step_keeps_the_time(page, collector):
    then = collector.get("/dataset/versions", **REVENUE)["items"][-1]["time"]
    page.goto(address(REVENUE, column="revenue", at=then))
    typed = page.get_by_label("At", exact=True).input_value()
    region(page, "Steps before that").get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).not_to_have_text(REVENUE["name"])
    expect(page.get_by_label("At", exact=True)).to_have_value(typed)


def test_cards_show_exposures_and_failed_tests_and_the_panel_the_metrics(page):
    page.goto(address(SPEND))
    expect(card(page, MODEL["name"])).to_contain_text("Used by loyalty_dashboard")
    row(page, MODEL["name"], "Failed not_null_best_customers_lifetime_value").click()
    expect(region(page, "Data quality")).to_contain_text(re.compile("Rows140.*lifetime_value Null count12"))

    region(page, "Failed tests").get_by_role("link").click()
    expect(region(page, "Failed tests")).to_contain_text("on crm.marts.best_customers.lifetime_value")
    page.goto("/")
    expect(page.get_by_role("row", name="dbt-build-crm").first).to_contain_text("1 failed test")

    page.goto(address(SPEND, at="2026-12-25T00:00:00Z"))
    expect(card(page, MODEL["name"])).to_contain_text("Used by")
    expect(card(page, MODEL["name"])).not_to_contain_text("Failed")


def test_exposures_are_the_last_cards_and_a_copy_inherits_its_description(page):
    view, chart = MODEL | {"name": "crm.marts.big_spenders"}, "Exposure Big spenders' value"
    page.goto(address(view, column="lifetime_value"))
    expect(region(page, "Column")).to_contain_text("in euros.Description inherited from crm.marts.best_customers")
    expect(card(page, chart)).to_contain_text("chart on Finance")
    expect(card(page, chart)).not_to_contain_class("dim")
    assert card(page, chart).bounding_box()["x"] > card(page, view["name"]).bounding_box()["x"]

    row(page, view["name"], "customer_id").click()
    expect(card(page, chart)).to_contain_class("dim")
    card(page, chart).get_by_role("button").click()
    expect(region(page, "By column")).to_contain_text(
        re.compile("lifetime_valueBig spenders' value.*on the Finance dash")
    )


def test_jobs_are_drawn_between_tables_and_the_picture_is_saved(page):
    page.goto(address(MODEL, direction="upstream", depth=1))
    page.get_by_label("Jobs", exact=True).check()
    expect(card(page, "Job crm.best_customers")).to_be_visible()
    words = set(ElementTree.parse(downloaded(page, "SVG")).getroot().itertext())
    assert {"crm.raw.spend", "crm.best_customers", "lifetime_value"} <= words
    assert downloaded(page, "PNG").read_bytes().startswith(b"\x89PNG")
    head(page, "Job crm.best_customers").click()
    expect(region(page, "SQL")).to_contain_text("round(revenue, 2)")


def test_a_tag_keeps_the_tables_that_hold_it(page, collector):
    page.goto(address(CUSTOMERS, depth=20))
    expect(card(page, MODEL["name"])).to_be_attached()
    page.get_by_label("Tag", exact=True).select_option("pii")
    holders = {item["name"] for item in collector.get("/reports/tags", tag="pii")["items"]}
    assert len(holders) > 1
    assert MODEL["name"] not in holders
    expect(page.get_by_role("article")).to_have_count(len(holders))


@pytest.mark.parametrize(
    ("sql", "verdict"),
    [
        (f"-- tidied\n{' '.join(MODEL_SQL.split())}", "Safe"),
        (MODEL_SQL.replace("round(revenue, 2)", "revenue * 2"), "Changes"),
        (MODEL_SQL.replace("email_hash as contact,", ""), "Breaks"),
        ("call refresh_everything()", "Unknown"),
    ],
)
def test_the_check_judges_a_changed_query(page, sql, verdict):
    page.goto(address(MODEL, tab="about"))
    page.get_by_role("link", name="Check a change to its query").click()
    expect(page.get_by_label("The changed SQL")).to_have_value(MODEL_SQL)
    page.get_by_label("The changed SQL").fill(sql)
    page.get_by_role("button", name="Check", exact=True).click()
    expect(region(page, "Verdict").get_by_role("heading")).to_have_text(verdict)
    expect(region(page, "Exposures")).to_have_count(int(verdict in ("Changes", "Breaks")))
    page.get_by_label("The changed SQL").press("x")
    expect(region(page, "Verdict")).to_have_count(0)


def test_the_check_keeps_edited_sql_and_its_verdict_through_back(page):
    page.goto(f"/check?{urlencode(MODEL)}")
    page.get_by_label("The changed SQL").fill(edited := MODEL_SQL.replace("round(revenue, 2)", "revenue * 2"))
    linger(page)
    page.get_by_role("button", name="Check", exact=True).click()
    region(page, "What changes").get_by_role("link").first.click()
    expect(card(page, MODEL["name"])).to_be_visible()
    page.go_back()
    expect(page.get_by_label("The changed SQL")).to_have_value(edited)
    expect(region(page, "Verdict").get_by_role("heading")).to_have_text("Changes")
    page.get_by_role("button", name="Go back to the recorded SQL").click()
    expect(page.get_by_label("The changed SQL")).to_have_value(MODEL_SQL)

    page.goto(f"/check?{urlencode(SPEND)}")
    page.get_by_role("button", name="Check", exact=True).click()
    expect(region(page, "Verdict")).to_contain_text(re.compile("^Safe.*This rests on the recorded code"))

    page.goto(f"/check?{urlencode(CUSTOMERS)}")
    expect(page.get_by_text("No job has reported SQL for /lake/raw/customers")).to_be_visible()


def test_no_two_jobs_share_a_label(page, collector):
    page.goto("/search?q=shop&kind=job")
    labels = page.locator(".results .name")
    expect(labels).to_have_count(len(collector.get("/search", q="shop", kind="job")["items"]))
    assert len(set(labels.all_text_contents())) == labels.count()


def test_no_report_is_cut_off_on_a_laptop(page, collector):
    page.set_viewport_size({"width": 1280, "height": 720})
    for report in collector.get("/reports")["items"]:
        page.goto(f"/reports/{report['name']}?{urlencode(MODEL if report['needsDataset'] else {})}")
        expect(page.locator("tbody tr, .section > .state:not(.loading)").first).to_be_visible()
        for table in page.locator("div.table").all():
            assert table.evaluate("table => table.scrollWidth <= table.clientWidth"), report["name"]


def test_enter_before_a_search_has_answered_gives_the_new_results(page):
    page.goto("/")
    page.get_by_role("combobox").fill("country_revenue")
    expect(page.get_by_role("option").first).to_contain_text("country_revenue")
    held = []
    page.route("**/api/v1/search?*", lambda request: held.append(request))
    page.get_by_role("combobox").fill("best_customers")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.unroute("**/api/v1/search?*")
    expect(page.get_by_role("heading", level=1)).to_contain_text("best_customers")


@pytest.mark.parametrize(("place", "item"), [("/runs", "tbody tr"), ("/events", ".event")])
@pytest.mark.parametrize(("field", "part"), [("Job", "to_POSTGRES"), ("Table", "favourites")])
def test_lists_are_filtered_by_part_of_a_name(page, place, item, field, part):
    page.goto(place)
    enter(page.get_by_label(field, exact=True), part)
    expect(page.locator(item).first).to_contain_text(re.compile(part, re.IGNORECASE))
    expect(page.locator(item).filter(has_not_text=part)).to_have_count(0)


def test_a_run_is_found_by_its_spark_application_id(page, collector):
    [run, *_] = collector.get("/runs", job="shop_campaign")["items"]
    identifier = run["externalIds"][0]["id"]
    page.goto("/")
    page.get_by_role("combobox").fill(identifier)
    page.get_by_role("option").first.click()
    expect(page).to_have_url(re.compile(run["runId"]))
    page.get_by_role("link", name=identifier).click()
    expect(page.get_by_role("link", name="shop_campaign", exact=True)).to_be_visible()

    page.goto(f"/runs/{identifier}")
    open_tab(page, "Events")
    expect(page.get_by_role("heading", level=1)).to_have_text("shop_campaign")


def test_on_a_phone_a_runs_name_keeps_to_one_line(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/runs?job=shop_campaign")
    name = page.get_by_role("link", name="shop_campaign", exact=True)
    expect(name).to_be_in_viewport(ratio=0.99)
    assert name.evaluate("link => link.getClientRects().length") == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 390
