import re

import pytest
from browsing import assert_accessible, button, card, dialog
from gateways import eventually, free_port
from playwright.sync_api import expect


def test_an_empty_page_says_why_and_what_to_try(network, visit, alice):
    page = visit(alice)
    expect(page.get_by_role("heading", name="Nobody within earshot yet")).to_be_visible()
    finding = next(one for one in alice.get("diagnostics")["checks"] if one["status"] != "ok")
    expect(page.locator(".nobody")).to_contain_text(finding["summary"])
    expect(page.locator(".nobody")).to_contain_text(f"earshot --service {network.service}")
    assert_accessible(page)


def test_peers_appear_and_vanish_live(network, visit, alice):
    page = visit(alice)
    expect(page.locator(".nobody")).to_be_visible()
    bob = network.gateway("bob", "--info", "room=lab 3")
    expect(card(page, bob)).to_contain_text("room lab 3")
    expect(page.locator(".mesh")).to_contain_text("bob")
    bob.patch("self", name="robert")
    expect(card(page, bob).get_by_role("heading")).to_have_text("robert")
    bob.stop()
    expect(card(page, bob)).to_have_count(0)


def test_namesakes_get_different_avatars(network, visit, alice):
    twins = [network.gateway("laptop"), network.gateway("laptop")]
    page = visit(alice)
    first, second = (card(page, twin).locator(".avatar").inner_html() for twin in twins)
    assert first != second
    assert visit(twins[0]).locator(".identity .avatar").inner_html() == first


def test_cards_and_the_mesh_show_each_route(network, visit, alice, bob, pair):
    far = network.gateway_behind_relay("far", alice)
    alice.meet(far)
    page = visit(alice)
    expect(card(page, bob)).to_contain_text(re.compile(r"Connected · Direct[\d.]+ ms"))
    expect(card(page, far)).to_contain_text("Connected · Via relay")
    expect(page.locator(".mesh-link.direct")).to_have_count(1)
    expect(page.locator(".mesh-link.relay")).to_have_count(1)
    assert_accessible(page)


def test_a_peer_is_trusted_blocked_unblocked_and_forgotten(visit, alice, bob):
    page = visit(alice)
    button(page, "More about bob").click()
    expect(dialog(page)).to_contain_text(bob.id)
    assert_accessible(page)
    button(dialog(page), "Block").click()
    button(page.get_by_role("dialog", name="Block bob?"), "Block").click()
    expect(card(page, bob)).to_contain_text("Blocked")
    assert alice.get(f"peers/{bob.id}")["blocked"]

    button(card(page, bob), "Unblock").click()
    button(page, "More about bob").click()
    dialog(page).get_by_role("switch", name="Trusted").click()
    expect(card(page, bob).get_by_label("Trusted")).to_be_attached()
    bob.stop()
    expect(card(page, bob)).to_contain_text("Out of reach")

    button(dialog(page), "Forget").click()
    button(page.get_by_role("dialog", name="Forget bob?"), "Forget").click()
    expect(card(page, bob)).to_have_count(0)
    assert alice.items("peers") == []


@pytest.mark.refusals("40.|50.")
def test_a_peer_is_added_by_address(visit, alice, bob):
    alice.patch("self", browsing=False)
    eventually(lambda: alice.items("peers") == [], "nobody is found")
    page = visit(alice)
    button(page, "Add by address").click()
    address = dialog(page).get_by_label("Host and port")
    address.fill(f"127.0.0.1:{free_port()}")
    address.press("Enter")
    expect(dialog(page).get_by_role("alert")).to_be_visible()
    assert_accessible(page)
    address.fill(f" 127.0.0.1:{bob.peer_port} ")
    address.press("Enter")
    expect(card(page, bob)).to_be_visible()
