"""The command line's advice for each kind of failure, in terms of its own options."""

from .. import errors


def hint_for(failure: errors.CanvascError) -> str:
    match failure:
        case errors.MissingApiKey():
            return f"{failure.hint}, or try `--mock`"
        case errors.InvalidInputs():
            return "give each input as `--input KEY=VALUE`"
        case errors.TargetAlreadyChosen():
            return "leave out `--target`"
        case errors.NotWaiting():
            return "leave out `--answer`"
        case errors.RunIdTaken():
            return "give another `--run-id`"
        case errors.WorkersLost():
            return f"{failure.hint}, and `canvasc resume {failure.run_id}` follows it"
    return failure.hint
