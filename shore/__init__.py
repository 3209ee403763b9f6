"""The aggregator: broker, ingest, database and review pages."""
