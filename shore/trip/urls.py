"""The addresses of the trip's pages."""

from __future__ import annotations

from django.urls import path

from reefsled.shore.trip import dive_page, trip_page

app_name = "trip"
urlpatterns = [
    path("", trip_page.index, name="index"),
    path("results/<int:key>.zip", trip_page.download, name="result"),
    path("dives/<str:uid>/", dive_page.one_dive, name="dive"),
    path("dives/<str:uid>/<int:number>.jpg", dive_page.thumbnail, name="thumbnail"),
]
