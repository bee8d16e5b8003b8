"""Naming events among the user's kinds, by a model of pictures and words.

`glimpses` picks the boxes that show each event, and `naming` has the model judge them.
"""
