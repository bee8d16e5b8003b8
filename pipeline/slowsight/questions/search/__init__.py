"""Finding frames and clips that are like others.

A search starts in `nearest`, and goes through these steps.

1. `queries` turns what the user named into frames and ranges.
2. A measure gives the distance from a query to each of a range's `windows`: `by_frame`, `by_mean`,
   `by_motion` or `by_source`.
3. `hits` cuts the distances along a range into one bout for each time that the query occurs.
4. `scan` does this for all the footage. Where there is an index, `shortlist` picks the likely ranges, and `refining`
   measures only the parts of them that decide a hit.

A search by an encoder starts in `encoded`. It measures `by_vector`, and `confirming` has the encoder look at the hits.

`duplicates` lists whole clips that are copies, and `map` lays frames out in a plane. `neighbours` finds near vectors.
"""
