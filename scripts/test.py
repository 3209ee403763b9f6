"""Installs reefsled and its test tools in `.venv` if need be, and runs pytest."""

import sys

from environment import ROOT, install, python

if __name__ == "__main__":
    install("dev")
    python("-m", "pytest", "-n", "auto", "--maxprocesses", "4", *sys.argv[1:], cwd=ROOT)
