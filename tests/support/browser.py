"""Headless Chromium, with pages that note every console error and every request to another host."""

from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from tests.support.arenas import ADMIN_TOKEN
from tests.support.programs import find_program

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 390, "height": 844}
PATIENCE_MILLISECONDS = 120_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Preloading would fetch and inline the style sheets, which the pages' policy refuses.
SERIOUS = """async () => {
  document.querySelectorAll("main details").forEach((each) => (each.open = true));
  const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
  return violations.filter((each) => ["serious", "critical"].includes(each.impact)).flatMap(
    (each) => each.nodes.slice(0, 3).map(
      (node) => `${each.id}: ${node.html.slice(0, 120)} ${node.any[0]?.message ?? ""}`));
}"""


@contextmanager
def chromium():
    path = find_program("chromium")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def watched_page(browser, origin, *, phone=False, dark=False, **options):
    """On leaving, fails if `page.complaints` holds anything."""
    context = browser.new_context(
        base_url=origin,
        viewport=PHONE if phone else DESKTOP,
        color_scheme="dark" if dark else "light",
        **options,
    )
    page = context.new_page()
    page.complaints = complaints = []

    def on_console(message):
        if message.type == "error":
            complaints.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if not request.url.startswith((f"{origin}/", "data:")):
            complaints.append(f"A request to {request.url}")

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    try:
        yield page
    finally:
        context.close()
    assert not complaints, complaints


def serious_faults(page):
    """What axe finds on the page as it stands, in light and in dark."""
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found += [f"{scheme}: {each}" for each in page.evaluate(SERIOUS)]
    return found


@contextmanager
def signed_in(browser, server, **look):
    with watched_page(browser, server.url, **look) as page:
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
        yield page
