import re

import pytest
from gateways import eventually, free_port
from pages import assert_accessible, button, dialog, peer_card
from playwright.sync_api import expect


def test_an_empty_page_says_why_and_what_to_try(network, open_dashboard, alice):
    page = open_dashboard(alice)
    expect(page.get_by_role("heading", name="Nobody within earshot yet")).to_be_visible()
    failed_check = next(one for one in alice.get("diagnostics")["checks"] if one["status"] != "ok")
    expect(page.locator(".no-peers")).to_contain_text(failed_check["summary"])
    expect(page.locator(".no-peers")).to_contain_text(f"earshot --service {network.service}")
    expect(page.locator(".tip:visible")).to_have_count(3)
    assert_accessible(page)
    page.get_by_text("A computer does not show up").click()
    button(page, "Enter an address").click()
    expect(dialog(page)).to_be_visible()


def test_the_legend_names_only_the_lines_that_are_drawn(open_dashboard, alice, bob):
    page = open_dashboard(alice)
    expect(peer_card(page, bob)).to_be_visible()
    expect(page.locator(".legend")).to_have_count(0)
    invitation = bob.invite(alice)
    expect(page.locator(".legend")).to_have_text(["Invitation pending"])
    alice.post(f"invitations/{invitation['id']}/accept")
    expect(page.locator(".legend")).to_have_text(["Direct"])


def test_peers_appear_and_vanish_live(network, open_dashboard, alice):
    page = open_dashboard(alice)
    expect(page.locator(".no-peers")).to_be_visible()
    bob = network.gateway("bob", "--info", "room=lab 3")
    expect(peer_card(page, bob)).to_contain_text("room lab 3")
    expect(page.locator(".peer-map")).to_contain_text("bob")
    bob.patch("self", name="robert")
    expect(peer_card(page, bob).get_by_role("heading")).to_have_text("robert")
    bob.stop()
    expect(peer_card(page, bob)).to_have_count(0)


def test_peers_with_the_same_name_get_different_avatars(network, open_dashboard, alice):
    twins = [network.gateway("laptop"), network.gateway("laptop")]
    page = open_dashboard(alice)
    first, second = (peer_card(page, twin).locator(".avatar").inner_html() for twin in twins)
    assert first != second
    assert open_dashboard(twins[0]).locator(".identity .avatar").inner_html() == first


def test_cards_and_the_map_show_each_route(network, open_dashboard, alice, bob, pair):
    far = network.gateway_behind_relay("far", alice)
    alice.open_session(far)
    page = open_dashboard(alice)
    expect(peer_card(page, bob)).to_contain_text(re.compile(r"Connected · Direct[\d.]+ ms"))
    expect(peer_card(page, far)).to_contain_text("Connected · Via relay")
    expect(page.locator(".map-link.direct")).to_have_count(1)
    expect(page.locator(".map-link.relay")).to_have_count(1)
    assert_accessible(page)


def test_a_peer_is_trusted_blocked_unblocked_and_forgotten(open_dashboard, alice, bob):
    page = open_dashboard(alice)
    button(page, "More about bob").click()
    expect(dialog(page)).to_contain_text(bob.id)
    assert_accessible(page)
    button(dialog(page), "Block").click()
    button(page.get_by_role("dialog", name="Block bob?"), "Block").click()
    expect(peer_card(page, bob)).to_contain_text("Blocked")
    assert alice.get(f"peers/{bob.id}")["blocked"]

    button(peer_card(page, bob), "Unblock").click()
    button(page, "More about bob").click()
    dialog(page).get_by_role("switch", name="Trusted").click()
    expect(peer_card(page, bob).get_by_label("Trusted")).to_be_attached()
    bob.stop()
    expect(peer_card(page, bob)).to_contain_text("Out of reach")

    button(dialog(page), "Forget").click()
    button(page.get_by_role("dialog", name="Forget bob?"), "Forget").click()
    expect(peer_card(page, bob)).to_have_count(0)
    assert alice.items("peers") == []


@pytest.mark.failed_requests("40.|50.")
def test_a_peer_is_added_by_address(open_dashboard, alice, bob):
    alice.patch("self", browsing=False)
    eventually(lambda: alice.items("peers") == [], "nobody is found")
    page = open_dashboard(alice)
    button(page, "Add by address").click()
    address = dialog(page).get_by_label("Host and port")
    address.fill(f"127.0.0.1:{free_port()}")
    address.press("Enter")
    expect(dialog(page).get_by_role("alert")).to_be_visible()
    assert_accessible(page)
    address.fill(f" 127.0.0.1:{bob.peer_port} ")
    address.press("Enter")
    expect(peer_card(page, bob)).to_be_visible()
