"""How far did each animal go, where did it stay, when did it rest, and with whom?"""
