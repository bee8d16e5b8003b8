"""Checking and correcting tracks, and measuring animals."""
