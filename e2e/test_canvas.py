"""When an invoice arrives, ask finance if it is large, then reply: built without any YAML."""

import pytest
from playwright.sync_api import expect

from e2e.test_accessibility import audit

TOTAL = " | split('EUR') | last | trim | number"
WIRING = """() => [...document.querySelectorAll(".arrow")].map(
    ({ dataset }) => `${dataset.source}.${dataset.port} > ${dataset.target}`).sort()"""
BUILT = [
    "approval.approved > email_reply",
    "arrived.out > set",
    "if.false > email_reply",
    "if.true > approval",
    "set.out > if",
]


@pytest.fixture
def editor(page):
    page.get_by_role("link", name="New workflow").click()
    page.get_by_label("Name", exact=True).fill("Invoices")
    page.get_by_label("Starts with").select_option("email")
    page.get_by_role("button", name="Create draft").click()
    expect(node(page, "arrived")).to_be_visible()
    return page


def node(page, name):
    return page.locator(f".node[data-node={name}]")


def wiring(page):
    expect(page.locator("#saving")).to_have_text("Saved")
    return page.evaluate(WIRING)


def add(page, place, kind):
    page.get_by_role("button", name=place).click()
    page.get_by_role("option").filter(has=page.get_by_text(kind, exact=True)).click()
    expect(page.locator("#panel-title")).to_have_text(kind)


def drag(page, start, end):
    start.hover()
    page.mouse.down()
    end.hover()
    page.mouse.up()


def test_by_mouse_it_is_built_tested_on_a_past_email_and_published(editor):
    page = editor
    settings, inputs = page.locator("#settings"), page.locator("#input")
    node(page, "arrived").click()
    page.get_by_role("button", name="Test up to here").click()
    page.get_by_text("Invoice 7731 for EUR 14250.00").click()
    page.get_by_role("button", name="Run test").click()
    expect(page.locator("#output")).to_contain_text("tomas@bergroofing.example")

    add(page, "Add after An email arrives", "Condition (If)")
    page.get_by_role("button", name="Close the panel").click()
    node(page, "arrived").hover()
    add(page, "Insert between arrived and if", "Set values")
    settings.get_by_label("Values: name 1").fill("total")
    value = settings.get_by_label("Values: value 1")
    inputs.get_by_role("button", name="subject").drag_to(value)
    expect(value).to_have_value("{{ trigger.email.subject }}")
    value.fill(f"{{{{ trigger.email.subject{TOTAL} }}}}")
    expect(settings.locator(".preview")).to_contain_text("total: 14250.00")
    page.get_by_role("button", name="Test up to here").click()
    expect(node(page, "set")).to_contain_text("Succeeded")

    node(page, "if").click()
    inputs.get_by_role("button", name="total").click()
    settings.get_by_label("Comparison of condition 1").select_option(label="is at least")
    settings.get_by_label("Value of condition 1").fill("50000")
    expect(settings.get_by_text("Does not hold")).to_be_visible()
    settings.get_by_label("Value of condition 1").fill("5000")
    expect(settings.get_by_text("Holds", exact=True)).to_be_visible()
    audit(page)

    add(page, "Add after Condition (If), true", "Approval")
    expect(node(page, "approval")).to_contain_text("1 fault")
    settings.get_by_label("Title").fill("Pay ")
    inputs.get_by_role("button", name="from_name").click()
    expect(settings.locator(".preview")).to_contain_text("Pay Tomas Berg")
    settings.get_by_label("Approvers").fill("finance")
    add(page, "Add after Approval, approved", "Reply")
    settings.get_by_label("Text", exact=True).fill("Thank you. It will be paid.")
    page.get_by_role("button", name="Close the panel").click()
    expect(page.locator("#panel")).to_be_hidden()
    drag(
        page,
        page.get_by_role("button", name="Add after Condition (If), false"),
        node(page, "email_reply"),
    )
    assert wiring(page) == BUILT

    page.get_by_role("button", name="Test", exact=True).click()
    page.get_by_text("Invoice 7731 for EUR 14250.00").click()
    page.get_by_role("button", name="Run test").click()
    expect(node(page, "email_reply")).to_contain_text("Succeeded")
    node(page, "email_reply").click()
    expect(page.locator("#output")).to_contain_text("Simulated effect")
    expect(page.locator("#output")).to_contain_text("Thank you. It will be paid.")
    node(page, "approval").click()
    expect(page.locator("#panel-title")).to_have_text("Approval")
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(node(page, "approval")).to_contain_text("Frozen")
    audit(page)

    page.get_by_role("button", name="Add a version note").click()
    page.get_by_label("What changed?").fill("Finance signs off from 5,000.")
    page.get_by_role("dialog").get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published v1")).to_be_visible()
    page.get_by_role("link", name="Versions").click()
    expect(page.get_by_text("Finance signs off from 5,000.")).to_be_visible()


def test_by_keyboard_it_is_built_rearranged_and_published(editor):
    page, keys = editor, editor.keyboard

    def press(*names):
        for name in names:
            keys.press(name)

    def tab_through(*texts):
        for number, text in enumerate(texts):
            press(*["Tab"] * bool(number))
            keys.type(text)

    def choose(typed, focused):
        expect(page.get_by_role("combobox", name="Search nodes")).to_be_focused()
        keys.type(typed)
        press("Enter")
        expect(page.get_by_label(focused, exact=True)).to_be_focused()

    def complete(typed, offered):
        keys.type(typed)
        expect(page.locator("#completions [aria-selected] code")).to_have_text(offered)
        press("Enter")

    while not node(page, "arrived").evaluate("it => it === document.activeElement"):
        press("Tab")
    press("a")
    audit(page)
    choose("set", "Values: name 1")
    tab_through("total", "")
    complete("{{ subj", "trigger.email.subject")
    press(*["ArrowLeft"] * 3)
    keys.insert_text(TOTAL)
    press("Escape", "a")
    choose("if", "Field of condition 1")
    complete("tot", "data.set.total")
    tab_through("", "is at least", "5000")
    press("Escape", "a")
    choose("approval", "Title")
    tab_through("Pay it?", "", "finance")
    press("Escape", "a")
    choose("reply", "Subject")
    tab_through("", "Thank you.")
    press("Escape", "ArrowUp", "ArrowUp", "a")
    keys.type("connect to reply\n")
    expect(node(page, "if")).to_be_focused()
    assert wiring(page) == BUILT

    node(page, "set").press("F2")
    expect(page.get_by_label("Label")).to_be_focused()
    tab_through("Read the total", "invoice\n")
    expect(node(page, "if")).to_contain_text("data.invoice.total >= 5000")
    press("Escape", "d")
    expect(node(page, "invoice")).to_contain_text("Disabled")
    press("Delete")
    assert "arrived.out > if" in wiring(page)
    press("Control+z", "Control+z")
    expect(node(page, "invoice")).not_to_contain_text("Disabled")

    press("Control+a", "Control+c")
    expect(page.get_by_text("Copied 5 nodes")).to_be_visible()
    press("Control+v")
    expect(node(page, "if_2")).to_contain_text("data.invoice_2.total >= 5000")
    press("Control+z")
    expect(page.locator(".node")).to_have_count(5)
    page.evaluate("navigator.clipboard.writeText('curl https://erp.example/paid -d total=5')")
    node(page, "email_reply").press("a")
    press("Control+v")
    expect(node(page, "http")).to_contain_text("POST erp.example/paid")
    assert len(wiring(page)) == len(BUILT) + 1
    expect(page.locator(".node")).to_have_count(6)
    page.get_by_role("button", name="Publish").press("Enter")
    expect(page.get_by_text("Version 1 is published")).to_be_visible()
