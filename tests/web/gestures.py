"""What a person does on the page, and what a checker says of it."""

from harness import ROOT
from harness.node import node_modules


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def fill(scope, **fields):
    for label, value in fields.items():
        field = scope.get_by_label(label.replace("_", " ").capitalize(), exact=True)
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)


def answer(page, button, **fields):
    """Opens a button's dialog, fills it in and submits it."""
    press(page, button)
    fill(page.get_by_role("dialog"), **fields)
    page.locator("dialog [type=submit]").click()


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def accessibility_faults(frame):
    if frame.evaluate("typeof axe") == "undefined":
        frame.evaluate((node_modules(ROOT / "web/tools") / "axe-core/axe.min.js").read_text())
    found = frame.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    return [
        (rule["id"], node["html"][:120], node["failureSummary"][-170:])
        for rule in found["violations"]
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"][:2]
    ]
