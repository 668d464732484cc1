import hashlib
import os
import re

import pytest
from gateways import eventually
from pages import (
    assert_accessible,
    attachments,
    button,
    composer,
    dialog,
    drop,
    drop_and_send,
    nav_link,
    paste_picture,
    peer_card,
    png,
)
from playwright.sync_api import expect


@pytest.fixture
def album(tmp_path):
    """A folder with more files than one `readEntries` call returns."""
    folder = tmp_path / "album"
    (folder / "2024" / "empty").mkdir(parents=True)
    for number in range(120):
        (folder / "2024" / f"{number}.txt").write_text(str(number))
    (folder / '100% "a+b" #1?.txt').write_text("odd")
    return folder


def contents(folder):
    return {
        path.relative_to(folder): path.is_dir() or path.read_text() for path in folder.rglob("*")
    }


def test_files_and_folders_dropped_on_a_chat_arrive_whole(chat, bob, album):
    loose = album / '100% "a+b" #1?.txt'
    drop_and_send(chat, album, loose)
    assert contents(bob.wait_for_file("album")) == contents(album)
    assert bob.wait_for_file(loose.name).read_text() == "odd"
    expect(chat.locator(".transfer", has_text="album")).to_contain_text("121 files")


def test_uploads_keep_their_dates(chat, bob, album):
    loose = album / "2024" / "7.txt"
    os.utime(loose, ns=(0, 1_000_000_000_250_000_000))
    drop_and_send(chat, album, loose)
    for landed in bob.wait_for_file("album") / "2024" / "7.txt", bob.wait_for_file("7.txt"):
        assert landed.stat().st_mtime_ns == 1_000_000_000_250_000_000


def test_a_picked_folder_arrives(chat, bob, album):
    (album / "2024" / "empty").rmdir()
    with chat.expect_file_chooser() as chooser:
        button(chat, "Send a folder").click()
    chooser.value.set_files(album)
    assert contents(bob.wait_for_file("album")) == contents(album)


def test_a_drop_on_an_unpaired_peer_invites_first(open_dashboard, alice, bob, album):
    page = open_dashboard(alice)
    drop(peer_card(page, bob), album / "2024" / "7.txt")
    expect(page.get_by_role("group", name="Waiting for bob")).to_be_visible()
    invitation = bob.pending_invitation()
    assert invitation["context"] == "Wants to send 7.txt"
    bob.post(f"invitations/{invitation['id']}/accept")
    expect(page.locator(".transfer")).to_contain_text("Delivered")
    assert bob.wait_for_file("7.txt").read_text() == "7"


def test_a_pasted_picture_is_sent_after_confirmation_and_previewed(chat, open_dashboard, bob, pair):
    paste_picture(chat, png(64, 48))
    expect(attachments(chat)).to_contain_text("image.png")
    expect(attachments(chat).locator("img")).to_have_js_property("naturalWidth", 64)
    assert_accessible(chat)
    assert bob.items("transfers") == []
    chat.keyboard.press("Enter")
    bob_page = open_dashboard(bob, f"/chats/{pair}")
    for page in chat, bob_page:
        expect(page.locator(".preview img")).to_have_js_property("naturalWidth", 64)
    button(bob_page, "Enlarge image.png").click()
    expect(dialog(bob_page).locator("img")).to_have_js_property("naturalWidth", 64)
    assert_accessible(bob_page)


def test_dropped_files_wait_in_the_composer_until_sent_or_discarded(chat, alice, bob, pair, album):
    one, two, three = (album / "2024" / f"{number}.txt" for number in (1, 22, 103))
    composer(chat).fill("see these")
    drop(chat.get_by_role("log"), one)
    expect(attachments(chat)).to_contain_text("1.txt")
    chat.keyboard.press("Escape")
    expect(attachments(chat)).to_have_count(0)

    drop(chat.get_by_role("log"), two, three)
    expect(attachments(chat).get_by_role("listitem")).to_have_text(["22.txt2 B", "103.txt3 B"])
    button(chat, "Remove 22.txt").click()
    button(chat, "Send").click()
    expect(attachments(chat)).to_have_count(0)
    bob.wait_for_file("103.txt")
    eventually(lambda: bob.message_texts(pair) == ["see these"], "the text arrives too")
    assert [transfer["name"] for transfer in alice.items("transfers")] == ["103.txt"]


def test_a_transfer_shows_its_rate_and_is_paused_resumed_and_cancelled(
    network, open_dashboard, alice, bob, pair, tmp_path
):
    page = open_dashboard(alice, "/transfers")
    expect(page.get_by_text("Nothing sent or received yet")).to_be_visible()
    assert_accessible(page)
    with (tmp_path / "disk.img").open("wb") as image:
        image.truncate(2_000_000_000)
    network.throttle()
    sent = bob.post(f"sessions/{pair}/transfers", path=image.name)["items"][0]
    row = page.locator(".transfer")
    expect(row).to_contain_text(re.compile(r"B of 2\sGB · [\d.]+\s.?B/s · \d+ \w+ left"))

    def state_at_sender_is(state):
        eventually(lambda: bob.get(f"transfers/{sent['id']}")["state"] == state, f"it is {state}")

    button(row, "Pause").click()
    expect(button(row, "Resume")).to_be_focused()
    state_at_sender_is("paused")
    assert_accessible(page)
    page.keyboard.press("Enter")
    state_at_sender_is("running")
    button(row, "Cancel").click()
    expect(row).to_contain_text("Cancelled")
    state_at_sender_is("cancelled")


def test_a_stopped_upload_delivers_nothing(network, chat, bob, tmp_path):
    with (tmp_path / "film.mkv").open("wb") as film:
        film.truncate(2_000_000_000)
    network.throttle()
    drop_and_send(chat, film.name)
    expect(chat.get_by_role("region", name="Uploads")).to_contain_text("film.mkv")
    arriving = eventually(lambda: bob.items("transfers"), "the transfer starts")[0]
    button(chat, "Stop uploading").click()
    expect(chat.get_by_role("region", name="Uploads")).to_have_count(0)
    assert bob.get(f"transfers/{arriving['id']}?wait=30")["state"] in ("cancelled", "failed")
    assert not (bob.downloads / "film.mkv").exists()


def test_a_failure_tells_its_cause_and_filters_narrow_the_list(
    open_dashboard, alice, bob, pair, tmp_path
):
    bob.send_file(pair, "fine.txt", b"fine")
    bob.stop()
    (source := tmp_path / "vanishing.txt").write_text("soon gone")
    sent = alice.post(f"sessions/{pair}/transfers", path=str(source))["items"][0]
    source.unlink()
    bob.start()
    failure = alice.get(f"transfers/{sent['id']}?wait=30")["error"]
    page = open_dashboard(alice, "/transfers")
    button(page, "Failed").click()
    expect(page.locator(".transfer")).to_have_count(1)
    expect(page.locator(".transfer")).to_contain_text(failure["detail"])
    assert_accessible(page)
    button(page, "Received").click()
    button(page, "fine.txt").click()
    expect(dialog(page)).to_contain_text(hashlib.sha256(b"fine").hexdigest())
    expect(dialog(page)).to_contain_text(str(alice.downloads / "fine.txt"))


def test_a_folder_that_lost_content_shows_as_incomplete(chat, bob, pair, album):
    (album / "shortcut").symlink_to("2024")
    (album / "outside").symlink_to("..")
    for folder in album, bob.data.parent:
        bob.post(f"sessions/{pair}/transfers", path=str(folder))
    whole, partial = (chat.locator(".transfer", has_text=name) for name in ("album", "gateway-"))
    expect(whole).to_contain_text(re.compile("Received.*1 left out"))
    expect(partial).to_contain_text(re.compile("Incomplete.*1 left out"))
    assert_accessible(chat)
    partial.locator(".transfer-name").click()
    expect(dialog(chat)).to_contain_text("data is the gateway’s data folder")
    chat.keyboard.press("Escape")
    whole.locator(".transfer-name").click()
    expect(dialog(chat)).to_contain_text("outside is a symbolic link that leads out of the folder")


def test_a_live_stream_is_listed_with_its_rate(chat, alice, bob, pair):
    nav_link(chat, "Transfers").click()
    writer, reader = bob.connect(), alice.connect()
    writer.putrequest("PUT", f"/api/v1/sessions/{pair}/streams/sensor")
    writer.putheader("Transfer-Encoding", "chunked")
    writer.endheaders()
    reader.request("GET", f"/api/v1/sessions/{pair}/streams/sensor?wait=30")
    row = chat.locator(".streams .transfer", has_text="sensor")

    def shows_a_rate():
        writer.send(b"400\r\n" + bytes(1024) + b"\r\n")
        return re.search(r"Live · .* · [1-9][\d.]*\s.?B/s", row.inner_text())

    eventually(shows_a_rate, "the rate shows")
    assert_accessible(chat)
    button(row, "Cancel").click()
    expect(row).to_contain_text("Cancelled")
    writer.close()
    reader.close()


def test_a_transfer_that_stands_still_says_what_it_waits_for(chat, alice, pair):
    upload = alice.connect()
    upload.putrequest("PUT", f"/api/v1/sessions/{pair}/files/slow.bin")
    upload.putheader("Authorization", f"Bearer {alice.token}")
    upload.putheader("Content-Length", 2_000_000)
    upload.endheaders(bytes(1_000_000))
    row = chat.locator(".transfer")
    expect(row).to_contain_text("waits for more of the upload", timeout=40_000)
    upload.send(bytes(1_000_000))
    expect(row).to_contain_text("Delivered")
    expect(row).not_to_contain_text("waits for")
