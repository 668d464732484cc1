"""What a person does with a dashboard, and what must hold for every page."""

import shutil
import struct
import zlib

from axe_playwright_python.sync_playwright import Axe
from gateways import eventually

# A name for loopback that the browser takes for another computer.
REMOTE_HOST = "gateway.test"


def launch(playwright):
    options = ["--no-proxy-server", f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


def assert_accessible(page):
    # Colours are judged once they have stopped changing.
    page.wait_for_function("() => !document.getAnimations().some((a) => a.transitionProperty)")
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    grave = [
        (violation["id"], [node["html"] for node in violation["nodes"]][:3])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    assert grave == []


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def card(page, gateway):
    return page.locator(".peer", has_text=gateway.id[:8])


def composer(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def dialog(page):
    return page.get_by_role("dialog")


def tab(page, name):
    return page.get_by_role("navigation").get_by_role("link", name=name)


def write(page, text):
    composer(page).fill(text)
    composer(page).press("Enter")


def copied_by(copy_button):
    page = copy_button.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('')")
    copy_button.click()
    return eventually(lambda: page.evaluate("navigator.clipboard.readText()"), "it is copied")


def drop(target, *paths):
    """Drags real files and folders in from outside the browser."""
    box = target.bounding_box()
    where = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    devtools = target.page.context.new_cdp_session(target.page)
    for step in ["dragEnter", "dragOver", "drop"]:
        devtools.send("Input.dispatchDragEvent", {"type": step, "data": data, **where})


def png(width, height, colour_at=lambda x, y: (x % 256, y % 256, 128)):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    rows = (b"\0" + b"".join(bytes(colour_at(x, y)) for x in range(width)) for y in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(rows)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
