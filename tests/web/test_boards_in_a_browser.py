"""Leaderboards, standings and the rating page, as a reader meets them in Chromium."""

import pytest
from playwright.sync_api import expect

from arena.api.pages.rating import in_the_forms_words
from tests.support.arenas import ADMIN_TOKEN
from tests.support.browser import PHONE, chromium, watched_page
from tests.support.serving import listening

DILEMMA = "prisoners_dilemma"


@pytest.fixture
def page(arena):
    with (
        listening(arena.client.app) as url,
        chromium() as browser,
        watched_page(browser, url) as opened,
    ):
        expect.set_options(timeout=120_000)
        opened.set_default_timeout(120_000)
        opened.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
        yield opened


@pytest.mark.parametrize(
    ("advice", "shown"),
    [
        (
            "If it is a draw, add --draw 'no game'; or",
            "enter 'no game' under “More labels for a draw”;",
        ),
        ("If 0 means a draw, add --draw 0.", "enter 0 under “More labels for a draw”."),
        (
            "with --decimal . or --decimal ,",
            "with . under “Decimal mark” or , under “Decimal mark”",
        ),
        ("with --first and --second.", "with “First player” and “Second player”."),
        ("given with both --draw and --skip.", "both “More labels for a draw” and “Labels of rows"),
        ("for scores on tasks, use --tasks.", "choose “Agents by tasks”."),
    ],
)
def test_advice_names_the_forms_fields(advice, shown):
    assert shown in in_the_forms_words(advice)


@pytest.mark.slow
def test_rating_a_file_shows_every_measure_and_a_refusal_leaves_no_old_table(page):
    def rate(rows):
        content = ("model_a,model_b,winner\n" + rows).encode()
        file = {"name": "games.csv", "mimeType": "text/csv", "buffer": content}
        page.set_input_files("[name=file]", file)
        page.get_by_role("button", name="Rate it").click()

    page.goto("/rate")
    rows = "x,y,model_a\nx,y,model_b\nx,y,model_a\ny,z,model_a\ny,z,model_b\n"
    rate(rows)
    expect(page.get_by_role("columnheader", name="Alpha-Rank")).to_be_visible()
    ends = "(bars) => bars.flatMap((bar) => [bar.getAttribute('x1'), bar.getAttribute('x2')])"
    assert len(set(page.eval_on_selector_all("#rated .reach", ends))) == 6
    rate(rows + "x,z,abandoned\n")
    expect(page.get_by_role("alert")).to_contain_text(
        "abandoned under “Labels of rows to leave out”"
    )
    expect(page.locator("#rated table")).to_have_count(0)
    page.complaints.clear()
    page.get_by_label("Labels of rows to leave out").fill("abandoned")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert download.value.path().read_text().count("\n") == 4


@pytest.mark.slow
def test_a_dilemma_leads_with_its_answer_and_standings_say_whose_and_what_faults(
    arena, page, tmp_path
):
    (path := tmp_path / "fragile.py").write_text(
        "import itertools\nmoves = itertools.count(1)\n"
        "def act(observation, legal): return legal[0] if next(moves) % 150 else 1 / 0"
    )
    fragile = arena.admitted(arena.member("ash").upload(path, game=DILEMMA))
    assert fragile["status"] == "active", fragile["reason"]
    agents = [fragile["id"], "house/tit_for_tat", "house/always_defect"]
    held = arena.post("/tournaments", name="Cup", game=DILEMMA, agents=agents, episodes=8)
    arena.work()
    page.goto("/tournaments")
    expect(page.get_by_role("row", name="Cup")).to_contain_text("Won by tit_for_tat")
    page.goto(f"/tournaments/{held['id']}")
    expect(page.locator(".about").last).to_contain_text("by ash")
    expect(page.locator(".about").last).to_contain_text("crashes")
    page.goto(f"/games/{DILEMMA}")
    expect(page.locator("#scenarios")).to_contain_text("with grudger in the other")
    page.goto(f"/leaderboards/{DILEMMA}")
    expect(page.locator(".answer")).to_contain_text("tit_for_tat earns most")
    expect(page.locator("table:visible, img.chart:visible")).to_have_count(2)
    page.get_by_text("By scenario").click()
    expect(page.locator("#scenarios-all thead").get_by_text("grudger")).to_be_visible()
    page.set_viewport_size(PHONE)
    expect(page.locator("#standings .plot small", has_text="to").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") == 0
