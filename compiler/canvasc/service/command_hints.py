"""The command line's advice for each kind of failure, in terms of its own options."""

from .. import errors


def hint_for(failure: errors.CanvascError) -> str:
    match failure:
        case errors.MissingApiKey():
            return f"{failure.hint}, or try `--mock`"
        case errors.InvalidInputs():
            return "give each input as `--input KEY=VALUE`"
        case errors.NotReady():
            return "`canvasc check` says what to do, and `--mock` runs it as it is"
        case errors.NotRecorded():
            return "run the workflow with `canvasc run`"
        case errors.MissingKeys():
            return "give each as `--set KEY=VALUE`"
        case errors.TargetAlreadyChosen():
            return "leave out `--target`"
        case errors.NotWaiting():
            return "leave out `--answer`"
        case errors.ResumesOnlyWithAnswer():
            return "a run on `--runtime adk` can be resumed only while it waits for an answer"
        case errors.BuildRefused():
            return "nothing was written. Use another `-o`, or `--force` to overwrite"
        case errors.FileInTheWay():
            return "name another with `-o`, or use `--force` to overwrite it"
        case errors.NoScenarios():
            return "write its scenarios, or save one with `canvasc runs RUN_ID --save-test FILE`"
        case errors.AmbiguousId():
            return "say which, with `--kind run` or `--kind conversation`"
        case errors.RunIdTaken():
            return "give another `--run-id`"
        case errors.WorkersLost():
            return f"{failure.hint}, and `canvasc resume {failure.run_id}` follows it"
    return failure.hint
