"""The addresses of the models page."""

from django.urls import path

from reefsled.shore.learn import views

app_name = "learn"
urlpatterns = [
    path("", views.models, name="models"),
    path("progress/", views.progress, name="progress"),
    path("retrain/", views.start, {"kind": "retrain"}, name="retrain"),
    path("reannotate/", views.start, {"kind": "reannotate"}, name="reannotate"),
    path("original/", views.original, name="original"),
]
