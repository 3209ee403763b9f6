"""HTML reports and plots. Desktop only."""
