import re

import pytest
from browsing import assert_accessible, button, card, copied_by, dialog
from gateways import eventually, free_port
from playwright.sync_api import expect


@pytest.mark.refusals("400")
def test_name_and_info_are_edited_undisturbed_and_saved(visit, alice):
    page = visit(alice, "/settings")
    name = page.get_by_label("Name", exact=True)
    name.fill("x" * 64)
    name.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("63 bytes")
    assert_accessible(page)

    name.fill("Alice’s laptop")
    alice.patch("self", name="renamed elsewhere")
    expect(page.locator(".identity")).to_contain_text("renamed elsewhere")
    expect(name).to_be_focused()
    button(page, "Add info").click()
    page.keyboard.type("room")
    page.keyboard.press("Tab")
    page.keyboard.type("lab 3\n")
    expect(page.locator(".identity")).to_contain_text("Alice’s laptop")
    me = alice.get("self")
    assert (me["name"], me["info"]) == ("Alice’s laptop", {"room": "lab 3"})


def test_the_visibility_switch_hides_the_gateway(visit, alice, bob):
    hers, his = visit(alice), visit(bob)
    expect(card(his, alice)).to_be_visible()
    hers.get_by_role("switch", name="Visible").click()
    expect(hers.locator(".mesh")).to_contain_text("You (hidden)")
    expect(card(his, alice)).to_have_count(0)


def test_the_accept_policy_is_set_unless_an_option_fixes_it(network, visit, alice):
    visit(alice, "/settings").get_by_role("radio", name="Only trusted computers").check()
    eventually(lambda: alice.get("self")["accept"] == "trusted", "it is saved")
    page = visit(network.gateway("kiosk", "--accept", "all"), "/settings")
    expect(page.get_by_role("radio", name="Ask me")).to_be_disabled()
    expect(page.get_by_text("Fixed by the option --accept")).to_be_visible()


def test_a_relay_link_is_made_copied_pasted_and_dropped(network, visit, alice, bob):
    hers, his = visit(alice, "/settings/relay"), visit(bob, "/settings/relay")
    hers.get_by_label("Relay link or address").fill(network.relay().url)
    button(hers, "Make a link").click()
    expect(hers.get_by_text("Give the others this exact link")).to_be_visible()
    his.get_by_label("Relay link or address").fill(copied_by(button(hers, "Copy the relay link")))
    button(his, "Join").click()
    expect(hers.get_by_text("Connected, with 1 other computer")).to_be_visible()

    button(his, "Stop using the relay").click()
    button(dialog(his), "Stop using the relay").click()
    eventually(lambda: bob.get("self")["relay"] is None, "the relay is dropped")


def test_a_relay_address_with_no_scheme_is_read_as_the_gateway_reads_it(visit, alice):
    page = visit(alice, "/settings/relay")
    page.get_by_label("Relay link or address").fill("127.0.0.1:7480")
    button(page, "Make a link").click()
    expect(page.get_by_role("region", name="Relay")).to_contain_text("http://127.0.0.1:7480/#")


def test_a_broken_relay_and_the_diagnostics_say_what_is_wrong(visit, alice):
    alice.patch("self", relay=f"http://127.0.0.1:{free_port()}")
    failure = eventually(lambda: alice.get("self")["relay"]["error"], "the relay fails")
    page = visit(alice, "/settings")
    expect(page.get_by_role("region", name="Relay")).to_contain_text(failure["detail"])
    for check in alice.get("diagnostics")["checks"]:
        if check["topic"] != "disk":
            expect(page.get_by_role("region", name="Diagnostics")).to_contain_text(check["summary"])


@pytest.mark.refusals("400")
@pytest.mark.parametrize(
    ("locale", "tag", "title", "script"),
    [("zh-CN", "zh-CN", "设置", "[一-鿿]"), ("th-TH", "th", "การตั้งค่า", "[ก-๛]")],
)
def test_the_browser_chooses_the_language_errors_included(visit, alice, locale, tag, title, script):
    page = visit(alice, "/settings", locale=locale)
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.locator("html")).to_have_attribute("lang", tag)
    page.get_by_role("textbox").first.fill("x" * 64)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(script))
    expect(page.locator(".check").first).to_contain_text(re.compile(script))
    page.get_by_role("combobox").last.select_option("English")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")


def test_every_catalogue_fills_in_the_same_values(visit, alice):
    page = visit(alice, locale="de-DE")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nearby")
    english, *others = (
        page.evaluate(f"import('./language/{x}.js').then((all) => ({{ ...all }}))")
        for x in ("en", "zh", "th")
    )

    def values(catalogue):
        return {
            key: set(re.findall(r"\{(\w+)\}", str(text)))
            for key, text in catalogue["phrases"].items()
        }

    assert [values(other) for other in others] == [values(english)] * 2
    assert others[0]["codes"].keys() == others[1]["codes"].keys()


def test_what_is_no_fault_of_the_caller_is_translated(visit, alice):
    schemas = alice.get("openapi.json")["components"]["schemas"]
    refusals = schemas["ProblemCode"]["x-codes"].items()
    wanted = {code for code, meaning in refusals if re.match("5..|41[23]|429", meaning)}
    # The first two end a link or a request that nobody waits for; the last stands for many.
    wanted |= schemas["FailureCode"]["x-codes"].keys() - {"idle", "cancelled", "relay_*"}
    translated = visit(alice).evaluate("import('./language/zh.js').then((all) => all.codes)")
    assert "overloaded" in wanted
    assert wanted - translated.keys() == set()
