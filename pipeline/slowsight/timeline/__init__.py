"""What happens within recordings: events, states, classifiers, segments, alignment, and their labels."""
