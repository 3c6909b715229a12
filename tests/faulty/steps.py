def clean(state):
    return None


def pair(state, other):
    return None
