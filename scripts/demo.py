"""Installs reefsled in `.venv` if need be, and runs `reefsled demo` with the given options."""

import sys

from environment import install, python

if __name__ == "__main__":
    install("desktop")
    python("-m", "reefsled", "demo", *sys.argv[1:])
