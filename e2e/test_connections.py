from playwright.sync_api import expect

from tests.support.slack import TOKEN, Slack, refusal


def test_a_connection_is_added_and_tested(page):
    with Slack() as slack:
        page.goto("/connections/new-slack")
        page.get_by_label("Name").fill("team-chat")
        page.get_by_label("Bot token").fill(TOKEN)
        page.get_by_label("API address").fill(f"{slack.url}/api")
        page.get_by_role("button", name="Save connection").click()
        page.get_by_role("button", name="Test").click()
        expect(page.locator("#finding")).to_contain_text("Signed in to Acme as runwell.")

        slack.answer("/api/auth.test", refusal("token_revoked"))
        page.get_by_role("button", name="Test").click()
        expect(page.locator("#finding")).to_contain_text("Install the app again")
