"""What happens when: segments, labels and scores against them."""
