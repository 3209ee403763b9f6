"""A model and a photo in, probabilities out."""
