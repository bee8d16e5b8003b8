"""Reading a store: clips, times, frames, embeddings and models. Nothing here writes."""
