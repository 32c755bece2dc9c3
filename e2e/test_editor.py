from playwright.sync_api import expect

SOURCE = """\
name: Flow
nodes:
  start: {type: trigger.manual, next: constructor}
  constructor:
    type: sett
    with: {values: {a: 1}}
"""
SELECTED = "box => box.value.slice(box.selectionStart, box.selectionEnd)"


def test_faults_follow_the_typing_and_no_refusal_loses_it(page, write_workflow, tolerated):
    tolerated.append("status of (401|409)")
    write_workflow(SOURCE)
    box = page.get_by_label("Source")
    page.get_by_role("link", name="Did you mean 'set'?").click()
    assert box.evaluate(SELECTED) == "type: sett"
    page.keyboard.type("type: set")
    expect(page.get_by_text("No faults")).to_be_visible()
    expect(page.locator("[data-node=constructor]")).to_be_in_viewport()
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    expect(box).to_be_focused()

    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Source").fill("name: Theirs")
    other.get_by_role("button", name="Save").click()
    expect(other.get_by_text("Draft saved")).to_be_visible()

    box.fill(mine := f"{box.input_value()}# mine\n")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Someone else has changed this draft")).to_be_visible()
    page.get_by_role("button", name="Save mine over theirs").click()
    expect(page.get_by_text("Someone else has changed this draft")).to_be_hidden()
    other.reload()
    expect(other.get_by_label("Source")).to_have_value(mine)

    page.context.clear_cookies()
    box.fill(f"{mine}# more\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
    expect(box).to_have_value(f"{mine}# more\n")
