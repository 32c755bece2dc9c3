from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

EXPENSES = "/workflows/check-an-expense"
PAGES = [
    "/workflows",
    "/new-workflow",
    *(f"{EXPENSES}/{tab}" for tab in ("editor", "runs", "run", "versions", "versions/1")),
    *(f"/workflows/triage-github-issues/{tab}" for tab in ("events", "settings")),
    "/activity",
    "/activity/waiting",
    "/activity/signal",
    "/workflows/chase-unpaid-invoices/runs",
    "/workflows/chase-unpaid-invoices/settings",
    "/runs",
    "/events/1",
    "/connections",
    "/connections/new-basic",
    "/connections/signing/edit",
    "/admin/roles",
    "/admin/roles/new",
    "/profile",
    "/claim",
    "/sign-in",
    "/runs/404404",
]
OVERFLOWS = "[...document.querySelectorAll('html, main')].some(e => e.scrollWidth > e.clientWidth)"


def audit(page):
    """In the light, in the dark, and for sideways scrolling on a phone."""
    expect(page.locator(".node:not(:visible), .panes:empty:visible")).to_have_count(0)
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **options})
        assert not found.violations_count, f"{page.url}, {scheme}: {found.generate_report()}"
    page.set_viewport_size({"width": 390, "height": 844})
    assert not page.evaluate(OVERFLOWS), page.url
    page.set_viewport_size({"width": 1440, "height": 1200})


def test_every_page_passes_axe_in_both_schemes_and_fits_a_phone(page, tolerated):
    tolerated.append("status of (404|422)")
    page.goto("/connections/new-secret")
    page.get_by_label("Name").fill("signing")
    page.get_by_role("button", name="Save connection").click()
    expect(page.get_by_text("This cannot be empty.")).to_be_visible()
    audit(page)
    page.get_by_label("Secret", exact=True).fill("a signing secret")
    page.get_by_role("button", name="Save connection").click()
    expect(page.get_by_text("Connection saved")).to_be_visible()

    for path in PAGES:
        page.goto(path)
        audit(page)

    page.goto(f"{EXPENSES}/runs?status=failed")
    page.get_by_role("link", name="Open full screen").click()
    audit(page)
    page.get_by_role("link", name="Replay").click()
    audit(page)

    page.goto(f"{EXPENSES}/editor")
    expect(page.locator(".lines")).to_contain_text("nodes:")
    page.get_by_label("Source").fill("name: Faulty\nnodes: {a: {type: sett}}")
    expect(page.locator(".fault").first).to_be_visible()
    audit(page)

    page.on("dialog", lambda leaving: leaving.accept())
    page.goto("/admin/members")
    page.get_by_label("Email address").fill("grace@example.com")
    page.get_by_role("button", name="Invite").click()
    link = page.locator(".once code").inner_text()
    audit(page)
    page.get_by_role("button", name="Deactivate").click()
    audit(page)
    page.goto(link)
    audit(page)
