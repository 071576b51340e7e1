"""Runs in SQLite: the schema, its writer and its queries. No torch."""
