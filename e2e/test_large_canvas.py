"""What the editor skips or keeps, to stay quick, is all there when someone comes to it."""

from playwright.sync_api import expect

from e2e.test_canvas import node
from jobs.flow.source import write_source
from tests.support.driver import chain, set_


def test_a_long_chain_is_walked_read_and_lit_again_by_undo(page, write_workflow):
    write_workflow(write_source(chain(*[set_(a=1)] * 40)))
    page.get_by_role("button", name="Source").click()
    node(page, "start").focus()
    for _ in range(40):
        page.keyboard.press("ArrowDown")
    expect(node(page, "n40")).to_be_in_viewport()

    above, last = node(page, "n39").bounding_box(), node(page, "n40").bounding_box()
    page.keyboard.down("Shift")
    page.mouse.move(above["x"] - 20, above["y"] + 10)
    page.mouse.down()
    page.mouse.move(last["x"] + 20, last["y"] + 10, steps=2)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.locator(".node.selected strong")).to_have_text(["n39", "n40"])

    node(page, "n40").click()
    page.get_by_text("And 20 earlier nodes").scroll_into_view_if_needed()
    page.locator("[id='from-data.n1'] summary").click()
    expect(page.locator("[id='from-data.n1'] .pick")).to_have_text("a")

    page.get_by_role("button", name="Test up to here").click()
    page.get_by_role("button", name="Run test").click()
    lit = page.locator(".node.good")
    expect(lit).to_have_count(41)
    for button, count in (("Disable or enable", 0), ("Undo", 41), ("Redo", 0)):
        page.get_by_role("button", name=button).click()
        expect(lit).to_have_count(count)
        expect(page.locator(".node strong")).to_have_count(41)
