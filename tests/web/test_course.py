"""A whole course in Chromium, against a real server with its own scheduler and worker."""

import csv
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from arena.store.columns import now
from tests.support.arenas import ADMIN_TOKEN, Server
from tests.support.browser import DESKTOP, PHONE, chromium, watched_page
from tests.support.courses import bettor
from tests.support.people import PASSWORD

pytestmark = pytest.mark.slow

PATIENCE_MILLISECONDS = 120_000
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def press(page, label):
    """A button whose form leads to a page, which a reload must only show again."""
    with page.expect_navigation() as arrival:
        page.get_by_role("button", name=label, exact=True).first.click()
    assert arrival.value.request.method == "GET"


def choose_file(page, chance):
    file = {"name": "policy.json", "mimeType": "application/json", "buffer": bettor(chance)}
    page.locator("form:visible input[name=file]").set_input_files(file)


def upload(page, home, chance):
    page.goto(home)
    choose_file(page, chance)
    press(page, "Upload")
    expect(page.locator("h1 .badge.good")).to_have_text("active")


def teams_in_order(page, heading):
    expect(page.locator("#standings h2")).to_have_text(heading)
    cells = page.locator("#standings tbody th").all_inner_texts()
    return [cell.split()[0] for cell in cells]


def fits(page, picture):
    """At both widths. The pictures are for whoever changes these pages."""
    for name, size in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(size)
        assert page.evaluate(OVERFLOW) <= 0
        page.screenshot(path=f"{picture}-{name}.png", full_page=True)


def announce(teacher):
    teacher.goto("/competitions/new")
    teacher.get_by_label("Name", exact=True).fill("Poker 101")
    teacher.get_by_label("Rules").fill("Write your own code.\nThe final is half of the grade.")
    teacher.locator("[name=game]").select_option("kuhn_poker")
    teacher.locator("[name=episodes]").fill("4000")
    teacher.get_by_text("Phase 2").click()
    for number, (name, opens, closes) in enumerate([("Qualifying", -1, 1), ("Final", 2, 3)]):
        teacher.locator(f"[name=phase{number}_name]").fill(name)
        for field, days in (("opens", opens), ("closes", closes)):
            moment = f"{now() + timedelta(days=days):%Y-%m-%dT%H:%M}"
            teacher.locator(f"[name=phase{number}_{field}]").fill(moment)
    teacher.locator("[name=phase0_per_day]").fill("3")
    teacher.locator("[name=phase1_hidden]").check()


def test_a_course_from_its_announcement_to_the_grades(tmp_path):
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with ExitStack() as stack:
        settings = {"ladder": "off", "sign_up": "open"}
        server = stack.enter_context(Server(tmp_path / "data", "--workers", "1", **settings))
        browser = stack.enter_context(chromium())

        def person(name=None):
            page = stack.enter_context(watched_page(browser, server.url))
            page.set_default_timeout(PATIENCE_MILLISECONDS)
            page.on("dialog", lambda question: question.accept())
            if name:
                page.goto("/sign-up")
                for field, value in {"name": name, "password": PASSWORD, "again": PASSWORD}.items():
                    page.locator(f"[name={field}]").fill(value)
                with page.expect_navigation():
                    page.locator("[name=again]").press("Enter")
            return page

        teacher = person()
        teacher.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
        announce(teacher)
        fits(teacher, tmp_path / "new")
        press(teacher, "Announce it")
        home = teacher.url
        first, second, third, fourth = (person(f"member-{number}") for number in range(1, 5))

        first.goto(home)
        fits(first, tmp_path / "no-team")
        first.get_by_label("Team name").fill("Pair")
        press(first, "Found it")
        first.get_by_label("Invite by account name").fill("member-2")
        press(first, "Invite")
        second.goto(home)
        press(second, "Join")
        for page, chance in ((second, 1), (first, 0), (third, 0.5), (fourth, 0)):
            upload(page, home, chance)
        fits(first, tmp_path / "entry")
        first.goto(home)
        with first.expect_navigation():
            first.locator("#team tr").last.get_by_text("Choose").click()
        expect(first.locator("#team")).to_contain_text("1 upload left today")
        fits(first, tmp_path / "open")

        # The form is still on show when the deadline passes.
        fourth.goto(home)
        choose_file(fourth, 1)
        teacher.goto(f"{home}/organise")
        expect(teacher.locator(".card", has_text="Identical files")).to_contain_text("member-4")
        press(teacher, "Close it now")
        fourth.get_by_role("button", name="Upload").click()
        expect(fourth.get_by_role("alert")).to_contain_text("Qualifying closed at")
        assert "409" in fourth.complaints.pop()
        fourth.goto(home)
        assert teams_in_order(fourth, "Final standings") == ["Pair", "member-3", "member-4"]

        final = teacher.locator("#phase2")
        final.get_by_text("Change it for every team").click()
        final.get_by_label("Opens").fill(f"{now():%Y-%m-%dT%H:%M}")
        press(teacher, "Save")
        final.get_by_text("Add an opponent").click()
        choose_file(teacher, 0.25)
        final.get_by_label("Name").fill("boss")
        press(teacher, "Upload it")
        upload(fourth, home, 0.75)
        teacher.goto(f"{home}/organise")
        press(teacher, "Close it now")
        teacher.goto(f"{home}?phase=Final")
        assert teams_in_order(teacher, "Final standings") == ["Pair", "member-4", "member-3"]
        for path in ("/tournaments", "/matches", "/agents", "/", f"{home}?phase=Final"):
            third.goto(path)
            assert not any(secret in third.content() for secret in ("boss", "101: Final"))
        expect(third.locator("#standings h2")).to_have_text("Final is hidden")
        fits(third, tmp_path / "hidden")

        teacher.goto(f"{home}/organise")
        teacher.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        fits(teacher, tmp_path / "organise")
        press(teacher, "Publish")
        third.reload()
        assert teams_in_order(third, "Final standings") == ["Pair", "member-4", "member-3"]
        fits(third, tmp_path / "published")
        third.locator("#standings").get_by_role("link", name="Kuhn poker").click()
        expect(third.locator("#terms")).to_contain_text("boss")
        fits(third, tmp_path / "tournament")
        third.goto("/competitions")
        fits(third, tmp_path / "list")

        with teacher.expect_download() as download:
            teacher.get_by_role("link", name="CSV").click()
        rows = csv.DictReader(Path(download.value.path()).read_text().splitlines())
        assert [[row[n] for n in ("place", "members", "points", "faults")] for row in rows] == [
            ["1", "member-1, member-2", "3.0", "0"],
            ["2", "member-4", "2.0", "0"],
            ["3", "member-3", "1.0", "0"],
        ]
