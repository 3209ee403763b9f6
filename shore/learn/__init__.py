"""Learning from reviews: retraining, and annotating earlier dives again."""
