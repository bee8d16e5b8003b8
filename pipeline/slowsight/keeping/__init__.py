"""Footage worth keeping: choosing frames, and writing clips and images from their sources."""
