"""Finding subjects against a fixed background, and cutting them out of the source's pixels.

1. `planning` makes one `plan` for a recording, from a track file or else through `calibration`, which learns each
   `arena` from a few frames: its `background`, and the `looks` of its subjects, which are `candidates` that travel
   or `spots` that do not.
2. `tracker` goes through every frame. It takes the frame's `contrast` against the `backdrop`, finds `blobs`, gives them
   to subjects by `matching` and `sharing`, and updates the `states` of the subjects.
3. `cutter` cuts each subject out along its axis, with `crops`.
4. Once the whole recording has been seen, `identities` settles who is who, `headings` tells each head from its tail,
   and `confidence` judges each frame.

The parameters that compiled loops read are NamedTuples, since Numba cannot read a dataclass. They stay in the file of
their loops, because Numba's cache notices a change only to that file.
"""
