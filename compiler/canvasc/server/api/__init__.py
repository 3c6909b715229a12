"""The API of `canvasc serve`: keys, limits and routes, over a `Host`."""
