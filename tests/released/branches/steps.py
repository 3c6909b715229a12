from pathlib import Path


def measure(state):
    print("ran measure")
    return {"size": len(state["user_input"])}


def count(state):
    print("ran count")
    return {"rounds": state["rounds"] + 1}


def pick(state):
    print("ran pick")
    return "small" if state["size"] < 100 else "large"


def send(state):
    if Path("down").exists():
        raise OSError("it is down")
    print("ran send")
    return {"result": "sent"}
