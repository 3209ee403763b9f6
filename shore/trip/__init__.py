"""Looking after a trip: clocks, tracks, transects, exclusions and frozen results."""
