"""The draft is never lost, whatever refuses it."""

from playwright.sync_api import expect

SOURCE = """\
name: Flow
nodes:
  start: {type: trigger.manual, next: constructor}
  # Kept through every edit.
  constructor:
    type: sett
    with: {values: {a: 1}}
"""
SELECTED = "box => box.value.slice(box.selectionStart, box.selectionEnd)"


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def test_no_refusal_loses_an_edit(page, write_workflow, tolerated):
    tolerated.append("status of (400|401|409)|ERR_INTERNET_DISCONNECTED|ERR_FAILED")
    write_workflow(SOURCE)
    box = page.get_by_label("Source")
    page.get_by_role("link", name="Did you mean 'set'?").click()
    assert box.evaluate(SELECTED) == "type: sett"
    page.keyboard.type("type: set")
    expect(page.get_by_text("No faults")).to_be_visible()
    expect(page.locator(".node[data-node=constructor]")).to_be_in_viewport()
    saved(page)
    expect(box).to_be_focused()

    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Source").fill("name: Theirs")
    saved(other)
    box.fill(mine := f"{box.input_value()}# mine\n")
    expect(page.get_by_text("Someone else has changed this draft")).to_be_visible()
    page.get_by_role("button", name="Use theirs").click()
    expect(box).to_have_value("name: Theirs")
    other.get_by_label("Source").fill("name: Theirs again")
    saved(other)
    page.get_by_role("button", name="Undo").click()
    expect(box).to_have_value(mine)
    page.get_by_role("button", name="Save mine over theirs").click()
    saved(page)
    other.reload()
    expect(other.get_by_label("Source")).to_have_value(mine)
    other.close()

    page.get_by_role("button", name="Source").click()
    page.locator(".node[data-node=constructor]").click()
    label = page.get_by_label("Label")
    expect(label).to_be_visible()
    page.route("**/editor", lambda route: route.abort())
    label.fill("Typed while cut off")
    expect(page.get_by_text("Your changes are kept here")).to_be_visible()
    page.once("dialog", lambda leaving: leaving.accept())
    page.goto("/workflows")
    page.unroute("**/editor")
    page.goto("/workflows/flow/editor?node=constructor")
    expect(page.locator(".node[data-node=constructor]")).to_contain_text("Typed while cut off")
    saved(page)

    cookies = page.context.cookies()
    page.context.clear_cookies()
    label.fill("Typed while signed out")
    expect(page.get_by_role("link", name="Sign in in a new tab")).to_be_visible()
    page.evaluate("document.querySelector('#workbench [name=csrf_token]').value = 'of old'")
    page.context.add_cookies(cookies)
    saved(page)
    page.goto("/workflows/flow/editor?view=source")
    wanted = mine.replace("type: set\n", "type: set\n    label: Typed while signed out\n")
    expect(box).to_have_value(wanted)
