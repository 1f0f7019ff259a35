"""One module for each parser, with two functions.

``check(data: bytes)`` swallows the parser's documented error and asserts its laws.
``seeds()`` yields a few valid inputs to start from.
"""
