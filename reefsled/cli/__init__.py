"""The command line: parse, wire the parts together, print."""
