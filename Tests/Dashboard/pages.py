"""Playwright locators, user actions and the accessibility check that the tests share."""

import os
import shutil
import struct
import subprocess
import zlib

import pytest
from axe_playwright_python.sync_playwright import Axe
from gateways import eventually
from playwright.sync_api import expect

LONG = pytest.mark.skipif(os.environ.get("EARSHOT_LONG_TESTS") != "1", reason="the longer suite")

# Resolves to loopback, but is not localhost, so the browser treats it as an insecure remote host.
REMOTE_HOST = "gateway.test"

RECORD_NOTIFICATIONS = """
    window.shown = [];
    window.Notification = class extends Notification {
      constructor(title, options) { super(title, options); shown.push([title, options.body]); }
    };"""


def launch(chromium, *arguments, **options):
    arguments = [
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1",
        *arguments,
    ]
    return chromium.launch(executable_path=shutil.which("chromium"), args=arguments, **options)


def assert_accessible(page):
    # Waits for CSS transitions to end, since axe would measure the contrast of a colour in between.
    page.wait_for_function("() => !document.getAnimations().some((a) => a.transitionProperty)")
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [
        (violation["id"], [node["html"] for node in violation["nodes"]][:3])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    assert serious == []


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def list_item(scope, name):
    """Matches the whole name. A row's text runs on into its random code or ID: "Guest 2" with the
    code 974 584 contains "Guest 29"."""
    page = getattr(scope, "page", scope)
    return scope.get_by_role("listitem").filter(has=page.get_by_text(name, exact=True))


def peer_card(page, gateway):
    return page.locator(".peer", has_text=gateway.id[:8])


def composer(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def attachments(page):
    return page.get_by_role("region", name="Files to send")


def dialog(page):
    return page.get_by_role("dialog")


def spaced(code):
    """An invitation's code as the dashboard shows it."""
    return f"{code[:3]} {code[3:]}"


def nav_link(page, name):
    return page.get_by_role("navigation").get_by_role("link", name=name)


def type_and_send(page, text):
    composer(page).fill(text)
    composer(page).press("Enter")


def click_to_copy(copy_button):
    page = copy_button.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('')")
    copy_button.click()
    return eventually(lambda: page.evaluate("navigator.clipboard.readText()"), "it is copied")


def read_qr_code(page):
    """Reads the dialog's QR code from a screenshot, as a camera would."""
    code = dialog(page).get_by_role("img", name="QR code")
    expect(code).not_to_have_js_property("naturalWidth", 0)
    reader = ["zbarimg", "--quiet", "--raw", "--nodbus", "png:-"]
    return subprocess.check_output(reader, input=page.screenshot()).decode().strip()


def drop(target, *paths):
    """Drags real files and folders in from outside the browser.

    It lets go as it enters the target, which then gets no `dragover`. The same happens whenever
    the page changes under the pointer.
    """
    box = target.bounding_box()
    where = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    devtools = target.page.context.new_cdp_session(target.page)
    for step, place in [("dragEnter", {"x": 1, "y": 1}), ("drop", where)]:
        devtools.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})


def drop_and_send(page, *paths):
    """Drops files on the open chat, and sends them from its composer."""
    drop(page.get_by_role("log"), *paths)
    expect(attachments(page)).to_contain_text(f"{len(paths)} ready to send")
    page.keyboard.press("Enter")


def png(width, height, colour_at=lambda x, y: (x % 256, y % 256, 128)):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    rows = (b"\0" + b"".join(bytes(colour_at(x, y)) for x in range(width)) for y in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(rows)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def paste_picture(page, content):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(
        """bytes => navigator.clipboard.write([new ClipboardItem(
            {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(content),
    )
    composer(page).press("Control+v")
