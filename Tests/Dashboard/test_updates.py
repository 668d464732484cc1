"""Sending a name again: the offer to update its earlier copy, and what the cards say of it."""

import pytest
from gateways import eventually
from pages import (
    RECORD_NOTIFICATIONS,
    assert_accessible,
    attachments,
    button,
    composer,
    dialog,
    drop,
    drop_and_send,
    paste_picture,
    peer_card,
    png,
)
from playwright.sync_api import expect


@pytest.fixture
def notes(alice, pair, tmp_path):
    """A file that has changed since Alice delivered it to Bob."""
    alice.send_file(pair, "<b>notes.txt", b"first")
    (path := tmp_path / "<b>notes.txt").write_text("second")
    return path


def last_card(page):
    return page.locator(".transfer").last


def test_a_folder_is_updated_and_both_ends_say_what_changed(
    chat, open_dashboard, bob, pair, tmp_path
):
    (folder := tmp_path / "site").mkdir()
    for name in "abcde":
        (folder / name).write_text(name)
    drop_and_send(chat, folder)
    expect(last_card(chat)).to_contain_text("Delivered")

    drop_and_send(chat, folder)
    expect(button(dialog(chat), "Update")).to_be_focused()
    assert_accessible(chat)
    chat.keyboard.press("Enter")
    expect(last_card(chat)).to_contain_text("Up to date")

    bob_page = open_dashboard(
        bob, f"/chats/{pair}", script=RECORD_NOTIFICATIONS, permissions=["notifications"]
    )
    expect(last_card(bob_page)).to_contain_text("Up to date")
    bob_page.evaluate("dispatchEvent(new Event('blur'))")
    (bob.downloads / "site" / "b").write_text("Bob's own")
    for name in "abf":
        (folder / name).write_text("newer")
    with chat.expect_file_chooser() as chooser:
        button(chat, "Send a folder").click()
    chooser.value.set_files(folder)
    button(dialog(chat), "Update").click()
    counts = "3 unchanged · 1 earlier version kept"
    expect(last_card(chat)).to_contain_text(f"3 files sent · {counts}")
    expect(last_card(chat)).to_contain_text("1 file landed beside the receiver’s own version")
    expect(last_card(bob_page)).to_contain_text(f"3 files received · {counts}")
    [(_, body)] = eventually(lambda: bob_page.evaluate("shown"), "Bob is notified")
    assert body == f"site · 3 files received · {counts} · 1 file landed beside your own version"
    assert [(bob.downloads / "site" / name).read_text() for name in "ab"] == ["newer", "Bob's own"]
    assert_accessible(chat)


def test_cancel_keeps_the_message_and_a_new_copy_lands_beside_the_first(
    chat, alice, bob, pair, notes
):
    composer(chat).fill("the new one")
    drop_and_send(chat, notes)
    expect(dialog(chat)).to_contain_text("You have sent <b>notes.txt in this chat before.")
    chat.keyboard.press("Escape")
    expect(attachments(chat)).to_contain_text(notes.name)
    expect(composer(chat)).to_have_value("the new one")
    expect(composer(chat)).to_be_focused()
    assert (len(alice.items("transfers")), alice.message_texts(pair)) == (1, [])

    chat.keyboard.press("Enter")
    button(dialog(chat), "Send as a new copy").click()
    expect(chat.locator(".transfer")).to_contain_text(["Delivered", "Delivered"])
    assert sorted(path.read_text() for path in bob.downloads.glob("*.txt")) == ["first", "second"]
    eventually(lambda: bob.message_texts(pair) == ["the new one"], "the text arrives too")


def test_many_files_need_one_lookup_and_one_answer(chat, alice, bob, pair, tmp_path):
    paths = [tmp_path / f"{number}.txt" for number in range(12)]
    for path in paths:
        path.write_text("same")
    for path in paths[:10]:
        alice.send_file(pair, path.name, b"same")
    paths[0].write_text("newer")
    lookups = []
    chat.on("request", lambda request: "state=completed" in request.url and lookups.append(request))
    drop_and_send(chat, *paths)
    expect(dialog(chat)).to_contain_text("7 more")
    bob.wait_for_file("11.txt")
    button(dialog(chat), "Update").click()
    album = chat.get_by_role("group", name="12 files")
    expect(album).to_contain_text("3 files sent · 9 unchanged · 1 earlier version kept")
    assert len(lookups) == 1
    assert len(list(bob.downloads.glob("*.txt"))) == 12


def test_only_a_name_and_kind_that_this_gateway_sent_is_asked_about(
    chat, alice, bob, pair, tmp_path
):
    bob.send_file(pair, "theirs", b"from Bob")
    for name in "plan", "old report", "image.png":
        alice.send_file(pair, name, png(8, 8))
    for name in "theirs", "report":
        (tmp_path / name).write_text(name)
    (tmp_path / "plan").mkdir()
    drop_and_send(chat, *(tmp_path / name for name in ("theirs", "report", "plan")))
    expect(chat.locator(".transfer.completed")).to_have_count(7)

    paste_picture(chat, png(64, 48))
    expect(attachments(chat)).to_contain_text("image.png")
    chat.keyboard.press("Enter")
    expect(chat.locator(".transfer.completed")).to_have_count(8)
    expect(dialog(chat)).to_have_count(0)


def test_an_update_dropped_on_a_peer_is_retried_as_an_update(open_dashboard, alice, bob, notes):
    page = open_dashboard(alice)
    drop(peer_card(page, bob), notes)
    expect(dialog(page)).to_contain_text("Update the earlier copy?")
    # A file in place of the downloads folder makes a transfer fail.
    moved = bob.downloads.rename(bob.downloads.with_name("moved"))
    bob.downloads.write_text("")
    button(dialog(page), "Update").click()
    expect(last_card(page)).to_contain_text("Failed")
    bob.downloads.unlink()
    moved.rename(bob.downloads)
    button(last_card(page), "Retry").click()
    expect(last_card(page)).to_contain_text("1 file sent · 1 earlier version kept")
    assert (bob.downloads / notes.name).read_text() == "second"


@pytest.mark.failed_requests("409|500")
def test_a_refused_update_is_explained_and_a_failed_lookup_sends_a_copy(chat, bob, notes):
    refusal = {"code": "peer_too_old", "detail": "Too old."}
    chat.route("**/files/*update=true", lambda route: route.fulfill(status=409, json=refusal))
    drop_and_send(chat, notes)
    button(dialog(chat), "Update").click()
    expect(chat.locator(".toast.problem")).to_contain_text("too old to update a copy")

    chat.route("**/transfers?*state=completed*", lambda route: route.fulfill(status=500))
    drop_and_send(chat, notes)
    expect(chat.locator(".transfer")).to_contain_text(["Delivered", "Delivered"])
    assert (bob.downloads / notes.name).read_text() == "first"
