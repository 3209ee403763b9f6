"""Queue order, cover, agreement, consensus and reputation, as plain functions."""
