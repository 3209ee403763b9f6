"""The shore's web app: accounts, the fleet, live cover, review and reputations."""
