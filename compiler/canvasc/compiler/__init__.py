"""The compiler turns the bytes of a canvas into the files of a package.

It is pure: it touches no file and no terminal, and it never imports ADK. Start reading at
`pipeline.py`.
"""
