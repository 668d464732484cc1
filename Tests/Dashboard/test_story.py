from browsing import assert_accessible, button, card, dialog, write
from playwright.sync_api import expect


def test_two_people_meet_chat_pass_a_file_and_part(network, visit, alice, tmp_path):
    hers = visit(alice)
    bob = network.gateway("bob")
    his = visit(bob)

    button(card(hers, bob), "Invite").click()
    prompt = his.get_by_role("alertdialog", name="alice wants to connect")
    code = bob.pending()["code"]
    for page in hers, his:
        expect(page.locator(".code")).to_have_text(f"{code[:3]} {code[3:]}")
    button(prompt, "Accept").click()

    write(hers, "Lunch?")
    expect(his.get_by_role("log")).to_contain_text("Lunch?")
    expect(hers.get_by_role("img", name="Delivered")).to_be_visible()
    write(his, "Send the menu")
    expect(hers.get_by_role("log")).to_contain_text("Send the menu")

    menu = tmp_path / "menu.pdf"
    menu.write_bytes(bytes(range(256)) * 4000)
    with hers.expect_file_chooser() as chooser:
        button(hers, "Send files").click()
    chooser.value.set_files(menu)
    with his.expect_download() as download:
        button(his, "Download").click()
    assert download.value.suggested_filename == "menu.pdf"
    assert download.value.path().read_bytes() == menu.read_bytes()
    expect(hers.locator(".transfer")).to_contain_text("Delivered · 1.02 MB")
    assert_accessible(hers)

    button(his, "Members and options").click()
    button(dialog(his), "End chat").click()
    button(dialog(his), "End chat").click()
    expect(hers.get_by_role("log")).to_contain_text("bob ended the chat")
    expect(his.get_by_role("log")).to_contain_text("You ended the chat")
    assert_accessible(hers)
