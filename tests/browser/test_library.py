from playwright.sync_api import expect

from tests.support.browser import answers, ask, attach, button, choose, field, go_to
from tests.support.servers import call, say


def test_preview_group_replace_and_cite_a_table(page, model):
    go_to(page, "Library")
    attach(page, "other.txt", b"Quince is mentioned here too")
    expect(button(page, "Preview")).to_have_count(1)
    attach(page, "prices.csv", b"crop;price\nquince;<b>4</b>\npear;2\n")
    expect(button(page, "Preview")).to_have_count(2)
    button(page, "Preview").first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("cell", name="<b>4</b>")).to_be_visible()
    page.keyboard.press("Escape")

    button(page, "Manage").first.click()
    field(page, "Collections").fill("Markets")
    page.get_by_role("option", name="Markets").click()
    expect(page.get_by_text("Ready · folder Markets")).to_be_visible()
    new = {"name": "new.csv", "mimeType": "text/csv", "buffer": b"crop,price\nquince,7\n"}
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(new)
    expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)

    button(page, "New chat").click()
    button(page, "All documents").click()
    choose(page, "Limit this chat to", "Markets")
    page.get_by_text("What would you like to know?").click(force=True)
    model.script(call("search_library", query="quince"), say("It is 7 [1]."))
    ask(page, "Price of quince?")
    expect(answers(page)).to_contain_text("prices.csv, rows 2-2")
    assert "other.txt" not in model.sent()
    page.locator("button.cite").click()
    expect(dialog.locator("mark", has_text="7")).to_be_visible()
