"""The web app's addresses."""

from __future__ import annotations

from django.contrib.auth.views import LogoutView
from django.urls import path

from reefsled.shore.review.pages import accounts, fleet

app_name = "review"
urlpatterns = [
    path("", fleet.fleet, name="fleet"),
    path("login/", accounts.log_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:code>/", accounts.first_admin, name="setup"),
    path("password/", accounts.own_password, name="password"),
    path("accounts/", accounts.all_accounts, name="accounts"),
    path("accounts/<int:key>/", accounts.one_account, name="account"),
]
