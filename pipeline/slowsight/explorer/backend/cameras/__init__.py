"""What happened in front of fixed cameras: by day and hour, as a list of whole events, and as files to hand in."""
