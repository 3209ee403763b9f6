"""Learns a model from point-annotated photos."""
