"""Finding the same footage again, although it was edited.

The model's codes say where to look (`leads`). Pixels then decide (`confirming`): once two pictures are laid over each
other (`warps`), what changes in one must change in the other. A confirmed window grows into a whole piece (`growing`).
"""
