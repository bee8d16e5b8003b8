"""Ingest, fit, certify and embed, as plans of tasks that receive addresses and read their own frames."""
