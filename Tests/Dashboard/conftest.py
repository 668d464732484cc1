import os
import re
from pathlib import Path

import pytest
from browsing import launch
from gateways import PATIENCE, Network, is_private_network
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)


def pytest_configure(config):
    if not is_private_network():
        pytest.exit("These tests need a network with only loopback. Run Scripts/test browser.", 2)
    if not Path(os.environ.get("EARSHOT_BINARY", "")).is_file():
        pytest.exit("EARSHOT_BINARY must name the program. Run Scripts/test browser.", 2)
    config.addinivalue_line("markers", "refusals(pattern): failed requests that the test provokes")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def network(tmp_path):
    with Network(os.environ["EARSHOT_BINARY"], tmp_path) as network:
        yield network


@pytest.fixture
def alice(network):
    return network.gateway("alice")


@pytest.fixture
def bob(network):
    return network.gateway("bob")


@pytest.fixture
def pair(alice, bob):
    return alice.meet(bob)


@pytest.fixture
def visit(browser, network, request):
    """Opens a dashboard in a browser profile of its own. Any console error fails the test.

    It asks for `network` so that pages close before their gateways do.
    """
    contexts, errors = [], []
    marker = request.node.get_closest_marker("refusals")

    def note(message):
        provoked = marker and re.match(f"Failed to load resource.*({marker.args[0]})", message.text)
        if message.type == "error" and not provoked:
            errors.append(f"{message.text} at {message.location['url']}")

    def visit(server, path="", *, host="127.0.0.1", root="/", script=None, **options):
        context = browser.new_context(**{"locale": "en-US", "reduced_motion": "reduce", **options})
        contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", note)
        context.on("weberror", lambda error: errors.append(error.error.stack))
        if script:
            context.add_init_script(script)
        page = context.new_page()
        page.goto(f"http://{host}:{server.port}{root}#{path}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def chat(visit, alice, pair):
    """Alice's dashboard, open at her chat with Bob."""
    page = visit(alice, f"/chats/{pair}")
    expect(page.get_by_text("encrypted end to end")).to_be_visible()
    return page
