"""The whole product, run on a generated reef."""
