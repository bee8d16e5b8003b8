"""Finding the same footage again, although it was edited.

`locate` seeks an outside video in the store, and `overlaps` seeks stored clips in each other. The footage that is
sought is the *query*. A *piece* is a part of the query that shows a part of one clip at one speed.

1. **Cut the query into windows.** It is read in `blocks` (an outside one by `query_video`), and its frames are placed
   on a `timebase` without gaps. A window is a few seconds in which something moves, without its black `bars`.
2. **Find candidates.** The model's codes suggest moments of the store that a window may show.

   - `locate` slides each window's codes along the stored ones (`candidates`, by way of `sliding`). Where the store has
     hours of one scene, codes are too coarse, so a `pixel_scan` and a `ratio_test` choose among the like moments.
   - `overlaps` has too many windows for that, and looks each one up among its nearest neighbours (`voting`). Windows
     become `keys`, the `lookup` brings like keys together, and `ballots` keeps the nearest.
   - Both skip the footage in which the index finds only other scenes (`narrowing`).
3. **Confirm a candidate by its pixels** (`confirming`). The two pictures are laid over each other (`warp_search`), the
   moments `nearby` are scanned, and the best are fitted closely (`refining`, `retiming`). What changes in one picture
   must then change in the other (`evidence`).
4. **Grow the window** both ways into a whole piece, for as long as the frames agree (`growing`).
5. **Join the pieces** that continue each other, and keep the best source for each part of the query (`joining`).
6. **Report them** in real seconds and frames, cut at each gap in the recording (`spans`).

`pieces` and `pairs` hold the values that steps 3 to 5 pass to each other.
"""
