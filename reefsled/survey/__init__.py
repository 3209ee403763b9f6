"""Labels, points, photos, annotation files, the model file and messages."""
