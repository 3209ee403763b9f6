"""The web app's own tables."""

from __future__ import annotations

from django.db import models
from django.utils import timezone


class LoginAttempt(models.Model):
    """A recent try at a password that has not succeeded."""

    name = models.TextField()
    address = models.TextField()
    at = models.DateTimeField(default=timezone.now)
