"""What a checked canvas is lowered to: plain data in closed unions, and nothing else.

An emitter needs no canvas: every name is settled, every default is filled in.
"""
