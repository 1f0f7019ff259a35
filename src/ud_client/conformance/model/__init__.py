"""A directory as the specification describes it, with no care for speed.

It imports nothing from ``ud_proto``, so that it cannot share a mistake with the engine.
"""
