"""The fleet page."""

from __future__ import annotations

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def fleet(request: HttpRequest) -> HttpResponse:
    return render(request, "review/base.html")
