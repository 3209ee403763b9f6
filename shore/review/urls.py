"""The web app's addresses."""

from __future__ import annotations

from django.contrib.auth.views import LogoutView
from django.urls import path

from reefsled.shore.review.pages import accounts, cover, fleet, labels, people, photos, reviewing

app_name = "review"
urlpatterns = [
    path("", fleet.fleet, name="fleet"),
    path("sleds/enrol/", fleet.enrol, name="enrol"),
    path("sleds/revoke/", fleet.revoke, name="revoke"),
    path("dives/<str:uid>/", fleet.one_dive, name="dive"),
    path("dives/<str:uid>/<int:number>/", photos.one_photo, name="photo"),
    path("dives/<str:uid>/<int:number>.jpg", photos.picture, name="picture"),
    path("sightings/", photos.sightings, name="sightings"),
    path("sightings.csv", photos.sightings_table, name="sightings_table"),
    path("sightings/<int:key>/", photos.judge_sighting, name="judge_sighting"),
    path("cover/", cover.cover, name="cover"),
    path("cover/panel/", cover.panel, name="panel"),
    path("download/<str:kind>/", cover.download, name="download"),
    path("review/", reviewing.review, name="review"),
    path("review/grid/", reviewing.review, {"mode": "grid"}, name="grid"),
    path("review/practice/", reviewing.review, {"mode": "practice"}, name="practice"),
    path("review/exchange/", reviewing.exchange, name="exchange"),
    path("review/labels.json", reviewing.all_labels, name="labels_json"),
    path("review/add-label/", reviewing.add_label, name="add_label"),
    path("review/refit/", reviewing.refit, name="refit"),
    path("review/examples/<int:key>", reviewing.example, name="example"),
    path("labels/", labels.all_labels, name="labels"),
    path("labels/<int:key>/", labels.one_label, name="label"),
    path("people/", people.leaderboard, name="people"),
    path("people/<int:key>/", people.one_person, name="person"),
    path("login/", accounts.log_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:code>/", accounts.first_admin, name="setup"),
    path("password/", accounts.own_password, name="password"),
    path("accounts/", accounts.all_accounts, name="accounts"),
    path("accounts/<int:key>/", accounts.one_account, name="account"),
]
