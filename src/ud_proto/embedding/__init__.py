"""The functions that a program calls on a node in its own process.

Each checks its arguments and then calls the code that the servers call, which checks none.
"""
