import re

from playwright.sync_api import expect

from e2e.test_accessibility import audit

FIRST = """\
name: Greeting
nodes:
  hook: {type: trigger.webhook, next: hello}
  hello: {type: set, with: {values: {text: Hello}}}
"""
SECOND = FIRST.replace("Hello}}}", "Goodbye}}, next: stop}\n  stop: {type: fail}")


def search_by_keyboard(page):
    box, chosen = page.get_by_label("Search everything"), page.locator("#finds [aria-selected]")
    page.keyboard.press("/")
    page.keyboard.type("invoice")
    expect(page.get_by_role("group", name="Mail")).to_be_visible()
    audit(page)
    page.keyboard.press("ArrowDown")
    expect(box).to_have_attribute("aria-activedescendant", "find-1")
    page.keyboard.press("Escape")
    expect(box).to_be_hidden()

    page.keyboard.press("Control+k")
    page.keyboard.type("bk-00003")
    page.keyboard.press("Enter")  # before the results have come
    expect(page).to_have_url(re.compile(r"/records/booking/\d+$"))

    page.get_by_role("button", name="Search", exact=True).click()
    page.keyboard.type("#1")
    expect(chosen).to_have_attribute("href", "/runs/1")
    box.fill("no such thing")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()


def begin_from_a_starter_and_a_faulty_file(page):
    page.goto("/new-workflow")
    audit(page)
    page.get_by_role("link", name="Chase failed Stripe payments").click()
    page.get_by_label("Mailbox", exact=True).select_option("demo-invoices")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    audit(page)
    expect(page.get_by_label("Mailbox", exact=True)).to_have_value("demo-invoices")
    page.get_by_role("button", name="Create draft").click()
    expect(page.locator(".node.bad")).to_have_attribute("data-node", "stripe")

    page.goto("/new-workflow")
    page.get_by_role("button", name="Import a file").click()
    faulty = FIRST.replace("values", "valeus").encode()
    file = {"name": "faulty.yaml", "mimeType": "text/yaml", "buffer": faulty}
    page.get_by_label("YAML or JSON file").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".node.bad")).to_have_attribute("data-node", "hello")


def see_a_change_and_take_it_back(page, spawn, tmp_path):
    for number, source in enumerate((FIRST, SECOND), 1):
        (path := tmp_path / "greeting.yaml").write_text(source)
        pushed = spawn("push", str(path), "--publish", "--note", f"Note {number}")
        pushed.wait_for_output("published as version")
    page.goto("/workflows/greeting/versions")
    audit(page)
    page.get_by_role("link", name="Changes in version 2").click()
    expect(page.locator(".node", has_text="stop")).to_contain_text("Added")
    expect(page.locator("#change-hello ins")).to_have_text("Goodbye")
    audit(page)

    page.get_by_label("After").select_option("1")
    expect(page.get_by_text("No differences")).to_be_visible()
    page.get_by_label("Before").select_option("draft")
    expect(page.locator(".node", has_text="stop")).to_contain_text("Removed")

    page.goto("/workflows/greeting/versions/1")
    page.get_by_role("button", name="Restore as draft").click()
    page.get_by_role("dialog").get_by_role("button", name="Restore as draft").click()
    expect(page.get_by_text("Version 1 is now the draft")).to_be_visible()
    expect(page.locator(".node")).to_have_count(2)


def test_finding_beginning_and_restoring_a_workflow(page, spawn, tmp_path):
    """In one, since starting the server takes longer than any of them."""
    search_by_keyboard(page)
    begin_from_a_starter_and_a_faulty_file(page)
    see_a_change_and_take_it_back(page, spawn, tmp_path)
