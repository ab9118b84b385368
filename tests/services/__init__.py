"""Servers for tests, all on loopback. A conftest.py imports the fixtures that its folder needs."""
