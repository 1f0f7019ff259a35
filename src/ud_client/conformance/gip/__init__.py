"""A scripted peer that tests another implementation of GIP. See docs/conformance.md.

It shares only Noise and the reading of a ticket with the engine.
"""
