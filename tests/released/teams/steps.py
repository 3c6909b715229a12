from pathlib import Path


def look_up(state):
    print("ran look_up")
    return {"result": "42"}


def send(state):
    if Path("down").exists():
        raise OSError("it is down")
    print("ran send")
    return {"result": "sent"}
