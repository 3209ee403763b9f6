"""The web server's addresses."""

from __future__ import annotations

from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.views import serve
from django.urls import include, path

urlpatterns = [
    # Straight from each app's static folder, so that there is no build step.
    path("static/<path:path>", login_not_required(serve), {"insecure": True}),
    path("", include("reefsled.shore.review.urls")),
    path("models/", include("reefsled.shore.learn.urls")),
    path("trip/", include("reefsled.shore.trip.urls")),
]
