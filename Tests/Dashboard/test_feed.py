"""The page notices when its events stop, and catches up in order and quietly."""

import json
import signal

import pytest
from gateways import eventually
from pages import RECORD_NOTIFICATIONS, button, composer
from playwright.sync_api import expect


def feed_readers(page, gateway):
    metrics = page.request.get(f"{gateway.url}/metrics").text()
    return int(metrics.split("\nearshot_feed_readers ")[1].split()[0])


@pytest.mark.parametrize("fault", ["dies", "hangs"])
def test_tabs_replace_a_shared_worker_that_stops(browser, chat, alice, bob, pair, fault):
    tabs = [chat, chat.context.new_page()]
    tabs[1].goto(chat.url)
    expect(composer(tabs[1])).to_be_visible()
    devtools = browser.new_browser_cdp_session()
    [worker] = (
        {"targetId": target["targetId"]}
        for target in devtools.send("Target.getTargets")["targetInfos"]
        if target["type"] == "shared_worker" and target["url"].startswith(alice.url)
    )
    session = devtools.send("Target.attachToTarget", worker)
    answers = []
    devtools.on("Target.receivedMessageFromTarget", lambda event: answers.append(event["message"]))

    def tell_worker(method, **params):
        message = json.dumps({"id": 1, "method": method, "params": params})
        devtools.send("Target.sendMessageToTarget", {**session, "message": message})

    def await_from_worker(event):
        # Playwright delivers events only during a call of its own.
        eventually(lambda: chat.title() and event in str(answers), f"the worker reports {event}")

    if fault == "dies":
        tell_worker("Runtime.evaluate", expression="close()")
        await_from_worker("Inspector.targetCrashed")
    else:
        tell_worker("Debugger.enable")
        tell_worker("Runtime.evaluate", expression="debugger")
        await_from_worker("Debugger.paused")

    bob.send_message(pair, "meanwhile")
    for tab in tabs:
        expect(tab.locator(".prose")).to_have_text(["meanwhile"])
    if fault == "hangs":
        tell_worker("Debugger.resume")
    bob.send_message(pair, "afterwards")
    for tab in tabs:
        expect(tab.locator(".prose")).to_have_text(["meanwhile", "afterwards"])
        expect(tab.get_by_role("alert")).to_have_count(0)
    eventually(lambda: feed_readers(chat, alice) == 1, "the tabs share one feed")


def test_a_feed_that_goes_silent_is_reported_within_30_s(open_dashboard, alice, bob, pair):
    # The page's clock does not reach a worker, so the feed runs in the page.
    page = open_dashboard(alice, f"/chats/{pair}", script="delete window.SharedWorker")
    page.clock.install()
    page.reload()
    expect(page.get_by_text("encrypted end to end")).to_be_visible()
    alice.process.send_signal(signal.SIGSTOP)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 29"))
    page.clock.run_for(1000)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    alice.process.send_signal(signal.SIGCONT)
    page.clock.resume()
    bob.send_message(pair, "awake")
    expect(page.locator(".prose")).to_have_text(["awake"])
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.failed_requests("ERR_CONNECTION|ERR_EMPTY")
@pytest.mark.parametrize("restarts", [False, True])
def test_missed_messages_show_once_and_raise_no_flood_of_notifications(
    network, open_dashboard, alice, bob, pair, restarts
):
    proxy = network.nginx(alice)
    options = {"script": RECORD_NOTIFICATIONS, "permissions": ["notifications"]}
    page = open_dashboard(proxy, f"token={alice.token}", root="/earshot/", **options)
    button(page, "Open chat").click()
    expect(page.get_by_text("encrypted end to end")).to_be_visible()
    page.evaluate("dispatchEvent(new Event('blur'))")
    proxy.kill()
    # More than the page that a chat loads, and then one that a restarted gateway does not replay.
    missed = [f"missed {number}" for number in range(110)]
    for text in missed:
        bob.send_message(pair, text)
    alice.send_message(pair, "own")
    if restarts:
        alice.kill()
        alice.start()
    proxy.start()
    expect(page.locator(".prose")).to_have_text([*missed, "own"][-100:])
    bob.send_message(pair, "live")
    eventually(lambda: ["bob", "live"] in page.evaluate("shown"), "the last one is announced")
    assert page.evaluate("shown.length") < 10
