from tests.shore.browsing import account, client_of, site, visit  # noqa: F401
