"""`melscreen serve`: the review desk and the HTTP API. `run.py` is the way in, and needs the extra `serve`."""
