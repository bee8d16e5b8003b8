"""How much time did each label really take? A few frames are checked blind, and give limits for any bouts."""
