def test_logging_in_leads_back_to_the_page_asked_for(visit):
    assert visit("admin", "accounts/").title().startswith("Accounts")
