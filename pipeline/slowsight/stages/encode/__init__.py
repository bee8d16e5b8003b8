"""The stage `encode`.

`stage` decides what is to be done, `pieces` encodes footage as tasks, and `given` adds vectors that the user has.
`sameness` keeps two encoders from sharing a name, and `nightly` is the part of every run.
"""
