"""Reading what the pages keep in memory, before anyone asks for one."""

from __future__ import annotations

import importlib

from django.conf import settings
from django.db import connection

from reefsled.shore.models import Dive
from reefsled.shore.review.consensus import refit
from reefsled.shore.review.live_cover import live_survey
from reefsled.stats.cover_table import cover_by


def warm_up() -> None:
    importlib.import_module(settings.ROOT_URLCONF)
    refit()
    if (survey := live_survey(Dive.objects.all())) and any(lb.counted for lb in survey.labels):
        cover_by(survey, [])
    connection.close()
