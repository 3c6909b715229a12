"""The support code that keeps a canvas's meaning on ADK.

canvasc copies the modules that a workflow uses into its package, so the package runs
without canvasc and does not change when canvasc is upgraded.
"""
