"""Keeps a source's secrets out of all that an import writes.

`vault` gives each secret an environment variable. It finds them with `search` where a false
alarm would change a prompt or a program, and with `patterns` where one would do no harm.
"""
