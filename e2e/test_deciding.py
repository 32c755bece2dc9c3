from playwright.sync_api import expect


def test_typing_outlasts_a_decision_made_elsewhere_and_keeps_its_place(page, tolerated):
    tolerated += ["status of 422"]
    page.goto("/activity")
    question = page.get_by_role("article").first
    question.get_by_label("Comment").fill("Half a thought")
    count = page.locator("#to-do-count")
    before = count.text_content()
    elsewhere = page.context.new_page()
    elsewhere.goto(question.get_by_role("heading").get_by_role("link").get_attribute("href"))
    elsewhere.get_by_role("button", name="Reject").click()
    expect(elsewhere.get_by_text("Rejected by")).to_be_visible()
    elsewhere.close()

    page.evaluate("htmx.trigger(document.body, 'refresh')")
    expect(count).not_to_have_text(before)
    question.get_by_role("button", name="Approve").click()
    expect(question).to_contain_text("already rejected")
    expect(question.get_by_label("Comment")).to_have_value("Half a thought")
