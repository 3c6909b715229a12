"""Chooses what the model replies, in the same way for Dify's engine and for ours."""


class Script:
    """`replies` maps a text to the reply for a prompt that holds it, or to a list of them.

    A reply is text, an object, `{"class": INDEX}` for a classifier, or `{"status": 400}`
    for a call that fails. Any other prompt is answered with "re: " and its first message.
    """

    def __init__(self, replies):
        self._replies = {
            cue: list(given) if isinstance(given, list) else [given]
            for cue, given in replies.items()
        }

    def reply_to(self, prompt):
        """Takes messages like "user: Hello". The last of a list of replies is repeated."""
        for cue, waiting in self._replies.items():
            if any(cue in message for message in prompt):
                return waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return "re: " + prompt[0].partition(": ")[2]


def message(role, text, attached=()):
    """Writes a message as a case expects it, with the MIME type of each file."""
    return f"{role}: {text}" + "".join(f" [{kind}]" for kind in attached)


def with_files_joined(prompt):
    """Joins a user's message that has only files to the user's message before it."""
    joined = []
    for line in prompt:
        if line.startswith("user:  [") and joined and joined[-1].startswith("user: "):
            joined[-1] += line.removeprefix("user: ")
        else:
            joined.append(line)
    return joined
