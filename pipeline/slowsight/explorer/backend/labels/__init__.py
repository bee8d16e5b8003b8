"""Reading and changing the stored labels, and the list of them."""
