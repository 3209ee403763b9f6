"""Installing reefsled where there is no internet."""
