"""Jobs that misbehave. They are in a module of their own so that a worker can import them."""

import os
import time


def wait_for(folder, name):
    while not (folder / name).exists():
        time.sleep(0.02)
    return name


def die(_):
    os._exit(1)
