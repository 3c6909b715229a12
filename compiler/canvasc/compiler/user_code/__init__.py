"""This package checks and copies the user's Python files, without ever running them.

It takes references such as `steps.py:clean`, and functions that read files and list
folders. It returns the modules and data files to put in the package, and raises
`UserCodeError` for a file that cannot be used.
"""
