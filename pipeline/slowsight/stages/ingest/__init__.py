"""From sources to stored clips."""
