"""What the explorer asks of a store. It is private: clips go by their ids, and answers are JSON values or files."""
