"""Who may do what. Each role may do all that the ones before it may."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

VOLUNTEER, EXPERT, ADMIN = ROLES = ("volunteer", "expert", "admin")

View = Callable[..., HttpResponse]


def role_of(person: Any) -> str:
    return ADMIN if person.is_superuser else EXPERT if person.is_staff else VOLUNTEER


def has_role(person: Any, role: str) -> bool:
    return person.is_authenticated and ROLES.index(role_of(person)) >= ROLES.index(role)


def give_role(person: Any, role: str) -> None:
    person.is_staff, person.is_superuser = role != VOLUNTEER, role == ADMIN


def require(person: Any, role: str) -> None:
    if not has_role(person, role):
        raise PermissionDenied(f"Only an {role} can do this.")


def needs(role: str) -> Callable[[View], View]:
    """Decorates a view that is only for people with at least this role."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def checked(request: HttpRequest, **parts: Any) -> HttpResponse:
            require(request.user, role)
            return view(request, **parts)

        return checked

    return decorate


def for_templates(request: HttpRequest) -> dict[str, bool]:
    person = request.user
    return {"is_expert": has_role(person, EXPERT), "is_admin": has_role(person, ADMIN)}
