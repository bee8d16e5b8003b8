"""What turns pictures into vectors for `encode`: a pretrained network or the user's function.

`pictures` reads what an encoder sees, and `filling` chooses those frames and fills in the rest.
"""
