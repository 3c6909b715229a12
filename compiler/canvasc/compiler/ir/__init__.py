"""The intermediate representation (IR) is what a checked canvas is lowered to.

It is plain data in closed unions. Every name is settled and every default is filled in, so
the emitter never needs the canvas.
"""
