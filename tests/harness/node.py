"""The npm packages of the tests."""

import npm
from harness.support import ROOT


def node_modules(folder=ROOT / "tests/node"):
    return npm.installed(folder)
