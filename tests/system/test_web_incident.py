"""Uses, environments, partitions and commits on the web page, in a real Chromium."""

import re
from datetime import date, timedelta

import pytest

from tests.support.cases.reported import counted
from tests.support.cases.story import Story
from tests.support.page import address, enter, expect, expect_cards, linger, open_tab, region, save

pytestmark = pytest.mark.slow

STORY = Story()
LAKE = f"s3://{STORY.salt}"
BILLS = STORY.ref((LAKE, "bills"))
GOOD, BAD = "1" * 40, "987d065" + "0" * 33
CODE = "https://git.example/volt"


def platform(s):
    """Six days are billed and summed, the fourth by a bad commit. A query, and a trial in CI, read `drivers`."""
    drivers = s.data("drivers", schema=["id", "blocked", "fax"])
    for number in range(6):
        day, commit = date(2026, 2, 26) + timedelta(number), BAD if number == 3 else GOOD
        bills, sums = ((LAKE, f"{table}/dt={day}") for table in ("bills", "sums"))
        written = s.data(bills, "OVERWRITE", schema=["driver"], columns={"driver": ["drivers.id"]})
        tags = {"tags": [{"key": "day", "value": str(day)}]}
        s.run(f"bill {number}", "bill", number * 100, [drivers], [counted(written)], tags=tags)
        for event in s.events[-2:]:
            event["job"]["facets"]["sourceCodeLocation"] = {"type": "git", "url": CODE, "version": commit}
        s.run(f"sum {number}", "sum", number * 100 + 10, [bills], [counted(s.data(sums, "OVERWRITE"))])
    s.run("audit", "audit", 700, [drivers], engine="AIRFLOW")
    for event in s.events[-2:]:
        event["job"]["facets"]["sql"] = {"query": "SELECT blocked FROM drivers"}
    trial = s.data("trial", "OVERWRITE", columns={"fax": ["drivers.fax"]})
    s.run("try", "try", 710, [drivers], [trial], engine="AIRFLOW", tags={"tags": [{"key": "env", "value": "ci"}]})
    return s.events


@pytest.fixture(scope="module")
def history(collector):
    collector.send(platform(STORY))


@pytest.fixture
def page(stranger, history):
    return stranger


def test_a_commit_leads_to_its_run_its_spoiled_day_and_the_repair(page):
    page.goto("/")
    page.get_by_role("combobox").fill(BAD[:7])
    page.get_by_role("option").click()
    expect(page.get_by_role("link", name="code")).to_have_attribute("href", re.compile(f"^{CODE}"))
    open_tab(page, "Changes")
    expect(region(page, "Commit")).to_contain_text(re.compile(f"{GOOD[:7]}.*{BAD[:7]}"))

    open_tab(page, "Taint")
    reruns = region(page, "Rerun, in this order").get_by_role("listitem")
    expect(reruns).to_have_text([re.compile(f"^{job} .*dt=2026-03-01$") for job in ("bill", "sum")])
    days = page.get_by_role("navigation", name="Partitions of bills")
    expect(days.locator(".month > span")).to_have_text(["2026-02", "2026-03"])
    expect(days.get_by_role("link", name=", clean,")).to_have_count(5)
    expect(days.get_by_role("link", name="dt=2026-03-01, spoiled,")).to_have_count(1)

    page.get_by_title("Record a repair of bills").click()
    linger(page)
    save(page, "corrected by hand")
    expect(region(page, "Tables that still hold it").locator("a.name")).to_have_text(["sums"])
    page.goto("/edits")
    expect(page.get_by_role("row", name="corrected by hand")).to_contain_text("dt=2026-03-01")


def test_a_tables_partitions_lead_to_their_runs_and_claim_nothing_without_a_bad_one(page):
    page.goto(address(BILLS))
    page.get_by_role("link", name="partitioned by dt").click()
    days = page.get_by_role("navigation", name="Partitions of bills").get_by_role("link")
    expect(days).to_have_count(6)
    expect(page.get_by_role("link", name="clean")).to_have_count(0)
    expect(page.locator(".history .badge").first).to_have_text("overwrites partitions")
    days.first.click()
    expect(page).to_have_url(re.compile(STORY.id("bill 0")))


def test_runs_are_filtered_by_commit_tag_and_environment(page):
    page.goto(f"/runs/{STORY.id('bill 1')}")
    page.get_by_role("link", name="day=2026-02-27").click()
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(1)
    rows.get_by_role("link", name=GOOD[:7]).click()
    expect(rows).to_have_count(5)
    enter(page.get_by_label("Commit", exact=True), "")
    enter(page.get_by_label("Environment"), "ci")
    expect(rows).to_have_text([re.compile("try ci")])


def test_a_column_that_only_a_query_reads_is_in_use(page):
    page.goto(address(STORY.ref("drivers"), tab="uses"))
    by_column = region(page, "By column")
    expect(by_column.locator(".by-column > li")).to_have_text([re.compile("^blockedaudit"), re.compile("^idbill")])
    by_column.get_by_role("button", name="blocked").click()
    expect(region(page, "Used by").get_by_role("link")).to_have_text(["audit"])
    open_tab(page, "Impact")
    expect(region(page, "Readers")).to_contain_text("needs blocked of drivers, last seen 1 Mar 2026")


def test_what_is_outside_production_is_counted_and_can_be_taken_in(page):
    page.goto(address(STORY.ref("drivers"), depth=1, tab="uses"))
    expect_cards(page, "drivers", "bills")
    graph = region(page, "Lineage graph")
    expect(graph).to_contain_text("Left out as outside production: 1 table")
    graph.get_by_role("button", name="Take them in").click()
    expect_cards(page, "drivers", "bills", "trial")
    region(page, "By column").get_by_role("link", name="trial").click()
    expect(page.get_by_role("complementary").locator("header .environment")).to_have_text("ci")


def test_an_exposure_added_again_keeps_its_uses(page, collector):
    fax, blocked = (STORY.ref("drivers") | {"column": column} for column in ("fax", "blocked"))
    for place, url in ((fax, "https://bi.example/cfo"), (BILLS, ""), (blocked, "")):
        page.goto(address(place, tab="uses"))
        page.get_by_role("button", name="Add an exposure").click()
        page.get_by_label("Name", exact=True).fill("cfo_dashboard")
        page.get_by_label("Address").fill(url)
        save(page, "finance told us")
        link = page.get_by_role("complementary").get_by_role("link", name="cfo_dashboard")
        expect(link).to_have_attribute("href", "https://bi.example/cfo")
    [use] = (use for use in collector.get("/dataset/uses", **STORY.ref("drivers"))["items"] if use["exposure"])
    assert (use["exposure"]["name"], sorted(use["columns"])) == ("cfo_dashboard", ["blocked", "fax"])

    page.goto("/reports/causes")
    page.get_by_role("combobox", name="Find a table").fill("cfo_dash")
    page.get_by_role("option").first.click()
    expect(page.get_by_text("About the exposure cfo_dashboard")).to_be_visible()
    expect(page.locator("tbody tr, .section > .state:not(.loading)").first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_environment_is_marked_by_hand(page):
    page.goto("/edits")
    page.get_by_role("button", name="Mark an environment").click()
    page.get_by_label("Runs that write only").fill("sums")
    save(page, "a scratch table")
    expect(page.get_by_role("row", name="a scratch table")).to_contain_text("dev: writes to sums")
    page.goto("/runs?environment=dev")
    expect(page.locator("tbody tr")).to_have_count(6)
