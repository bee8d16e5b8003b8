"""Finding frames and clips that are like others."""
