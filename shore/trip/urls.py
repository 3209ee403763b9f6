"""The addresses of the trip's pages."""

from __future__ import annotations

app_name = "trip"
urlpatterns: list[object] = []
