"""The service layer: builds, loads, runs and resumes workflows, for any front end.

The command line, the studio, the test runner and the Python API all call it. It prints
nothing: it returns results, raises `CanvascError`s, and gives warnings to a `Reporter`.
"""
